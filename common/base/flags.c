#include "base/flags.h"

#include <ctype.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/files.h"
#include "base/json.h"
#include "base/manual.h"
#include "base/text.h"
#include "base/units.h"

enum { HELP_WIDTH = 100, HELP_INDENT = 32, NARROW_HELP_INDENT = 10, NARROW_HELP = 70 };

struct parser {
    const struct usage *usage;
    void *options;
    struct arguments *rest;
    char **next, **end;
    struct strings given; /* The names of the flags on the command line. */
    const char *config;
};

/* Texts from a configuration file, which must last as long as those of argv do. */
static struct strings config_texts;

const struct flag *flag_named(const struct flag *const *tables, const char *name) {
    FOR_EACH_FLAG(flag, tables) {
        if (text_equal(flag->name, name))
            return flag;
    }
    return NULL;
}

static const struct flag *flag_lettered(const struct flag *const *tables, char letter) {
    FOR_EACH_FLAG(flag, tables) {
        if (flag->letter == letter)
            return flag;
    }
    return NULL;
}

static bool fail_unknown(const struct usage *usage, const char *what, const char *dashes,
                         const char *name, struct error *err) {
    OWNED(strings_clear) struct strings names = {0};
    FOR_EACH_FLAG(flag, usage->tables) {
        strings_add(&names, flag->name);
    }
    const char *nearest = text_nearest(name, (const char *const *)names.items, names.count);
    if (nearest)
        return fail(err, ERROR_INVALID, "Unknown %s %s%s; did you mean %s%s?", what, dashes, name,
                    dashes, nearest);
    return fail(err, ERROR_INVALID, "Unknown %s %s%s; see `%s --help`.", what, dashes, name,
                usage->name);
}

static bool parse_switch(const char *text, bool *out, struct error *err) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0) {
            *out = i % 2;
            return true;
        }
    return fail(err, ERROR_INVALID, "\"%s\" is neither true nor false.", text);
}

static bool store(struct parser *parser, const struct flag *flag, const char *text,
                  struct error *err) {
    bool is_on = false;
    if (flag->type == FLAG_SWITCH) {
        if (!parse_switch(text, &is_on, err))
            return false;
        text = is_on ? "true" : "false";
    }
    if (parser->rest)
        *APPEND(parser->rest->given, parser->rest->given_count) = (struct given_flag){flag, text};
    if (flag->offset == FLAG_NO_TARGET || flag_named(parser->usage->forwarded, flag->name))
        return true;
    void *target = (char *)parser->options + flag->offset;
    const char *number = text_equal(text, "none") ? "0" : text;
    switch (flag->type) {
    case FLAG_SWITCH:
        *(bool *)target = is_on;
        break;
    case FLAG_TEXT:
        *(const char **)target = text;
        break;
    case FLAG_LIST:
        strings_add(target, text);
        break;
    case FLAG_INTEGER:
        return text_to_integer(text, target) ||
               fail(err, ERROR_INVALID, "\"%s\" is not a whole number.", text);
    case FLAG_AMOUNT:
        return parse_amount(text, target, err);
    case FLAG_SIZE:
        return parse_size(number, target, err);
    case FLAG_DURATION:
        return parse_duration(number, target, err);
    case FLAG_CONFIG:
        parser->config = text;
        break;
    }
    return true;
}

/* `value` is what was attached to the flag, or NULL. */
static bool take_flag(struct parser *parser, const struct flag *flag, const char *value,
                      struct error *err) {
    if (!value && flag->type == FLAG_SWITCH)
        value = "true";
    if (!value && (parser->next == parser->end || text_equal(*parser->next, "--")))
        return fail(err, ERROR_INVALID, "--%s needs a value: --%s %s.", flag->name, flag->name,
                    flag->value ? flag->value : "VALUE");
    strings_add(&parser->given, flag->name);
    return store(parser, flag, value ? value : *parser->next++, err) ||
           fail_prefix(err, "--%s: ", flag->name);
}

static _Noreturn void exit_with_help(const struct usage *usage) {
    flags_print_help(usage, stdout);
    exit(0);
}

static bool parse_long(struct parser *parser, const char *word, struct error *err) {
    size_t size = strcspn(word, "=");
    OWNED(drop_memory) char *name = xstrndup(word, size);
    const struct flag *flag = flag_named(parser->usage->tables, name);
    if (flag)
        return take_flag(parser, flag, word[size] ? word + size + 1 : NULL, err);
    if (text_equal(word, "help"))
        exit_with_help(parser->usage);
    if (text_equal(word, "help=man")) {
        manual_print(parser->usage, stdout);
        exit(0);
    }
    if (text_equal(word, "version")) {
        const char *program = parser->usage->name;
        printf("%.*s %s\n", (int)strcspn(program, " "), program, JOBSUBMIT_VERSION);
        exit(0);
    }
    return fail_unknown(parser->usage, "flag", "--", name, err);
}

/* Switches may be bundled, and a value attached: -fq, -n10. */
static bool parse_letters(struct parser *parser, const char *word, struct error *err) {
    if (word[1] && flag_named(parser->usage->tables, word))
        return fail(err, ERROR_INVALID, "Unknown flag -%s; did you mean --%s?", word, word);
    for (const char *letter = word; *letter; letter++) {
        const struct flag *flag = flag_lettered(parser->usage->tables, *letter);
        if (!flag && text_equal(word, "h"))
            exit_with_help(parser->usage);
        if (!flag)
            return fail(err, ERROR_INVALID, "Unknown flag -%s; see `%s --help`.", word,
                        parser->usage->name);
        if (flag->type != FLAG_SWITCH)
            return take_flag(parser, flag, letter[1] ? letter + 1 + (letter[1] == '=') : NULL, err);
        if (!take_flag(parser, flag, NULL, err))
            return false;
    }
    return true;
}

/* With a key, the value is stored as KEY=VALUE. */
static bool store_scalar(struct parser *parser, const struct flag *flag, const char *key,
                         const json_t *value, struct error *err) {
    if (!json_is_string(value))
        return fail(err, ERROR_INVALID, "This takes a single value.");
    strings_addf(&config_texts, "%s%s%s", key ? key : "", key ? "=" : "", json_string_value(value));
    return store(parser, flag, config_texts.items[config_texts.count - 1], err);
}

static bool store_setting(struct parser *parser, const struct flag *flag, json_t *value,
                          struct error *err) {
    if (flag->type != FLAG_LIST || json_is_string(value))
        return store_scalar(parser, flag, NULL, value, err);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!store_scalar(parser, flag, NULL, json_array_get(value, i), err))
            return false;
    const char *key;
    json_t *item;
    json_object_foreach (value, key, item) {
        if (!store_scalar(parser, flag, key, item, err))
            return false;
    }
    return true;
}

static bool apply_config(struct parser *parser, const struct buffer *text, struct error *err) {
    OWNED(drop_json) json_t *root = NULL;
    if (!yaml_parse(buffer_text(text), text->size, &root, err))
        return false;
    if (!json_is_object(root) && !json_is_null(root))
        return fail(err, ERROR_INVALID, "Write one `flag: value` on each line.");
    const char *key;
    json_t *value;
    json_object_foreach (root, key, value) {
        OWNED(drop_memory) char *name = xstrdup(key);
        for (char *underscore = name; (underscore = strchr(underscore, '_'));)
            *underscore = '-';
        const struct flag *flag = flag_named(parser->usage->tables, name);
        if (!flag)
            return fail_unknown(parser->usage, "setting", "", key, err);
        if (flag->type == FLAG_CONFIG)
            return fail(err, ERROR_INVALID, "One configuration file cannot name another.");
        if (!json_is_null(value) && !strings_contain(&parser->given, name) &&
            !store_setting(parser, flag, value, err))
            return fail_prefix(err, "%s: ", key);
    }
    return true;
}

static bool read_config(struct parser *parser, struct error *err) {
    OWNED(buffer_clear) struct buffer text = {0};
    if (!file_read(parser->config, MIB, &text, err))
        return false;
    return apply_config(parser, &text, err) || fail_prefix(err, "%s: ", parser->config);
}

static bool parse_words(struct parser *parser, struct error *err) {
    struct arguments *rest = parser->rest;
    bool in_command = false;
    while (parser->next < parser->end) {
        const char *word = *parser->next++;
        bool is_flag = !in_command && word[0] == '-' && word[1] && !isdigit((uint8_t)word[1]);
        if (is_flag && text_equal(word, "--"))
            in_command = true;
        else if (is_flag) {
            if (!(word[1] == '-' ? parse_long(parser, word + 2, err)
                                 : parse_letters(parser, word + 1, err)))
                return false;
        } else if (rest)
            strings_add(in_command ? &rest->command : &rest->words, word);
        else
            return fail(err, ERROR_INVALID, "Unexpected argument \"%s\"; see `%s --help`.", word,
                        parser->usage->name);
    }
    return true;
}

bool flags_parse(const struct usage *usage, int argc, char **argv, void *options,
                 struct arguments *rest, struct error *err) {
    struct parser parser = {.usage = usage,
                            .options = options,
                            .rest = rest,
                            .next = argv + (argc > 0),
                            .end = argv + argc};
    bool parsed = parse_words(&parser, err) && (!parser.config || read_config(&parser, err));
    strings_clear(&parser.given);
    return parsed;
}

static int help_width(FILE *out) {
    struct winsize size;
    bool known = ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    return known ? (int)min_i64(size.ws_col, HELP_WIDTH) : HELP_WIDTH;
}

/* Goes on from `column`, to the end of the text's first line. */
static void print_wrapped(const char *word, int column, int indent, FILE *out) {
    int width = help_width(out);
    for (bool first = true; *word && *word != '\n'; first = false) {
        int size = (int)strcspn(word, " \n");
        if (column > 0 && (first ? column >= indent - 1 : column + 1 + size > width)) {
            fputc('\n', out);
            column = 0;
        }
        int gap = (int)max_i64(indent - column, column > 0);
        column += fprintf(out, "%*s%.*s", gap, "", size, word);
        word += size + strspn(word + size, " ");
    }
    fputc('\n', out);
}

static void print_flag(const struct flag *flag, FILE *out) {
    int column = flag->letter ? fprintf(out, "  -%c, ", flag->letter) : fprintf(out, "      ");
    column += fprintf(out, "--%s", flag->name);
    if (flag->value)
        column += fprintf(out, " %s", flag->value);
    print_wrapped(flag->help ? flag->help : "", column,
                  help_width(out) < NARROW_HELP ? NARROW_HELP_INDENT : HELP_INDENT, out);
}

/* Indented lines are commands to copy, and stay whole. */
static void print_paragraph(const char *heading, const char *text, FILE *out) {
    if (text)
        fprintf(out, "\n%s", heading);
    while (text && *text) {
        int size = (int)strcspn(text, "\n");
        if (*text == ' ')
            fprintf(out, "%.*s\n", size, text);
        else
            print_wrapped(text, 0, 0, out);
        text += size + (text[size] != '\0');
    }
}

void flags_print_help(const struct usage *usage, FILE *out) {
    fprintf(out, "Usage: %s %s\n", usage->name, usage->synopsis ? usage->synopsis : "");
    print_paragraph("", usage->summary, out);
    fputs("\nFlags:\n", out);
    FOR_EACH_FLAG(flag, usage->tables) {
        print_flag(flag, out);
    }
    print_flag(&(struct flag){.name = "help", .help = "Show this help."}, out);
    print_paragraph("Examples:\n", usage->examples, out);
}

const char *arguments_value(const struct arguments *arguments, const char *name) {
    for (size_t i = arguments->given_count; i-- > 0;)
        if (text_equal(arguments->given[i].flag->name, name))
            return arguments->given[i].value;
    return NULL;
}

void arguments_clear(struct arguments *arguments) {
    strings_clear(&arguments->words);
    strings_clear(&arguments->command);
    free(TAKE(arguments->given));
    arguments->given_count = 0;
}
