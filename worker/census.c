#include "worker/census.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

/* A process that used so much CPU since the last count needs no look at each of its threads. */
#define PLAINLY_BUSY (200 * NANOSECONDS_PER_MILLISECOND)

struct resident {
    struct proc_entry entry;
    pid_t parent;
    struct tree *tree; /* Valid within one count. */
};

/* What a script runs while it merely waits for another job. */
static bool is_waiting_tool(const char *name) {
    const char *tools[] = {"jobsubmit", "curl", "wget", "sleep", "jq"};
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        if (text_equal(name, tools[i]))
            return true;
    return false;
}

static bool is_keeper(const struct tree *tree, const struct member *member) {
    return member->stat.pid == tree->keeper;
}

/* Raises a counter to its new value, and returns by how much. */
static int64_t advance(int64_t *counter, int64_t value) {
    int64_t step = max_i64(value - *counter, 0);
    *counter += step;
    return step;
}

static void read_details(struct tree *tree, struct member *member, int64_t cpu, int64_t now) {
    pid_t pid = member->stat.pid;
    int64_t demand = advance(&member->cpu, cpu);
    if (is_keeper(tree, member))
        return;
    if (demand < PLAINLY_BUSY)
        member->stat.state = proc_busiest_state(&member->stat);
    int64_t excused = ray_overhead_excuse(&member->ray, &member->stat, demand, now);
    tree->effort.cpu -= excused;
    demand -= excused;
    /* Waiting for a CPU in order to tick is no work either. */
    bool only_ticked = excused > 0 && demand == 0, is_daemon = member->ray.role == RAY_DAEMON;
    char text[512];
    if (proc_read(pid, "schedstat", text, sizeof text))
        demand += !only_ticked * advance(&member->waited, proc_number(text, " "));
    if (proc_read(pid, "io", text, sizeof text)) {
        tree->effort.read += !is_daemon * advance(&member->read, proc_number(text, "rchar:"));
        tree->effort.written += !is_daemon * advance(&member->written, proc_number(text, "wchar:"));
    }
    member->memory = proc_memory(pid);
    bool long_lived =
        member->stat.parent == tree->keeper || now - member->first_seen >= tree->long_life;
    if (long_lived && !is_waiting_tool(member->stat.name))
        tree->effort.demand += demand;
}

/* False if it is gone. */
static bool revisit(struct tree *tree, struct member *member, int64_t now) {
    int64_t cpu = proc_cpu_time(member->stat.pid);
    /* One that was last seen at work may have had its clock read just before it went to sleep. */
    if (cpu == member->cpu && member->stat.state != 'R')
        return true;
    tree->stirred = true;
    tree->keeper_stirred |= is_keeper(tree, member);
    struct proc_stat stat;
    if (cpu < 0 || !proc_read_stat(member->stat.pid, &stat) || stat.start != member->stat.start)
        return false;
    member->stat = stat;
    read_details(tree, member, cpu, now);
    return true;
}

static bool enrol(struct tree *tree, pid_t pid, pid_t parent, int64_t now) {
    struct member member = {.first_seen = now};
    int64_t cpu = proc_cpu_time(pid);
    if (cpu < 0 || !proc_read_stat(pid, &member.stat) ||
        (parent && member.stat.parent != parent && member.stat.parent != tree->keeper))
        return false;
    read_details(tree, &member, cpu, now);
    tree->members = xrealloc(tree->members, (tree->member_count + 1) * sizeof member);
    tree->members[tree->member_count++] = member;
    tree->stirred = true;
    return true;
}

static void revisit_tree(struct tree *tree, int64_t now) {
    tree->effort = (struct effort){0};
    tree->stirred = tree->keeper_stirred = false;
    size_t kept = 0;
    for (size_t i = 0; i < tree->member_count; i++)
        if (revisit(tree, &tree->members[i], now))
            tree->members[kept++] = tree->members[i];
    tree->member_count = kept;
    if (!tree->counted && tree->keeper) {
        tree->counted = tree->keeper_stirred = true;
        enrol(tree, tree->keeper, 0, now);
    }
}

static int compare_pids(const void *a, const void *b) {
    return ((const struct resident *)a)->entry.pid - ((const struct resident *)b)->entry.pid;
}

static struct resident *find_resident(const struct census *census, pid_t pid) {
    if (census->resident_count == 0)
        return NULL;
    return bsearch(&(struct resident){.entry.pid = pid}, census->residents, census->resident_count,
                   sizeof(struct resident), compare_pids);
}

/* Reads only the processes that are new, or whose parent has gone. */
static void list_residents(struct census *census) {
    OWNED(drop_memory) struct proc_entry *entries = NULL;
    struct census fresh = {.resident_count = proc_list(&entries)};
    fresh.residents = xcalloc(fresh.resident_count, sizeof *fresh.residents);
    for (size_t i = 0; i < fresh.resident_count; i++)
        fresh.residents[i].entry = entries[i];
    for (size_t i = 0; i < fresh.resident_count; i++) {
        const struct resident *known = find_resident(census, entries[i].pid);
        struct proc_stat stat;
        if (known && known->entry.inode == entries[i].inode &&
            (known->parent == 0 || find_resident(&fresh, known->parent)))
            fresh.residents[i].parent = known->parent;
        else if (proc_read_stat(entries[i].pid, &stat))
            fresh.residents[i].parent = stat.parent;
    }
    census_clear(census);
    *census = fresh;
}

static void enrol_newcomers(struct census *census, struct tree *const *trees, size_t count,
                            int64_t now) {
    list_residents(census);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < trees[i]->member_count; j++) {
            struct resident *resident = find_resident(census, trees[i]->members[j].stat.pid);
            if (resident)
                resident->tree = trees[i];
        }
    }
    /* A child's pid is lower than its parent's once pids have wrapped around. */
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < census->resident_count; i++) {
            struct resident *child = &census->residents[i];
            struct resident *parent = child->tree ? NULL : find_resident(census, child->parent);
            if (parent && parent->tree &&
                enrol(parent->tree, child->entry.pid, child->parent, now)) {
                child->tree = parent->tree;
                grew = true;
            }
        }
    }
}

static void add_up(struct tree *tree) {
    int64_t cpu = 0;
    tree->memory = 0;
    for (size_t i = 0; i < tree->member_count; i++) {
        const struct member *member = &tree->members[i];
        cpu += member->stat.children_cpu;
        if (is_keeper(tree, member))
            continue;
        cpu += member->cpu;
        tree->memory += member->memory;
        if (is_waiting_tool(member->stat.name))
            continue;
        /* Among Ray's hundreds of threads, some timer is always due. */
        tree->effort.runnable |= member->stat.state == 'R' && member->ray.role == RAY_NONE;
        tree->effort.in_device |= member->stat.state == 'D';
    }
    tree->effort.cpu = max_i64(tree->effort.cpu + advance(&tree->cpu_time, cpu), 0);
}

void census_count(struct census *census, struct tree *const *trees, size_t count, int64_t now) {
    bool stirred = false;
    for (size_t i = 0; i < count; i++) {
        revisit_tree(trees[i], now);
        stirred |= trees[i]->stirred;
    }
    if (stirred)
        enrol_newcomers(census, trees, count, now);
    for (size_t i = 0; i < count; i++)
        add_up(trees[i]);
}

int64_t tree_exact_memory(const struct tree *tree) {
    if (tree->member_count <= 2)
        return tree->memory;
    int64_t memory = 0;
    for (size_t i = 0; i < tree->member_count; i++)
        if (!is_keeper(tree, &tree->members[i]))
            memory += proc_memory_share(&tree->members[i].stat);
    return memory;
}

void tree_clear(struct tree *tree) {
    free(tree->members);
    *tree = (struct tree){0};
}

void census_clear(struct census *census) {
    free(census->residents);
    *census = (struct census){0};
}
