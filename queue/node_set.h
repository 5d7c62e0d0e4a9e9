/* Sets of nodes, a bit for each, so that a pass rules out 64 nodes at a time. */
#pragma once

#include "base/memory.h"

static inline size_t set_words(size_t node_count) {
    return (node_count + 63) / 64;
}

static inline bool set_has(const uint64_t *set, size_t node) {
    return set[node / 64] >> node % 64 & 1;
}

static inline void set_put(uint64_t *set, size_t node, bool member) {
    set[node / 64] = (set[node / 64] & ~(UINT64_C(1) << node % 64)) | (uint64_t)member << node % 64;
}

/* The compiler's own would be a library call on CPUs that may lack the instruction. */
static inline int count_bits(uint64_t bits) {
    bits -= bits >> 1 & 0x5555555555555555;
    bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
    return (int)(((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56);
}

static inline size_t set_count_common(const uint64_t *a, const uint64_t *b, size_t words) {
    size_t count = 0;
    for (size_t i = 0; i < words; i++)
        count += count_bits(a[i] & b[i]);
    return count;
}

static inline bool sets_overlap(const uint64_t *a, const uint64_t *b, size_t words) {
    for (size_t i = 0; i < words; i++)
        if (a[i] & b[i])
            return true;
    return false;
}

/* Loops over the places of the bits that are set in a word. */
#define FOR_EACH_BIT(place, word)                                                                  \
    for (uint64_t place##_rest = (word), (place) = 0;                                              \
         place##_rest && ((place) = __builtin_ctzll(place##_rest), true);                          \
         place##_rest &= place##_rest - 1)

/* Loops over the members of a set, whose words are the values of `expression` for each `word`.
 * It is two loops, so leave it with return, not break. */
#define FOR_EACH_MEMBER(index, words, expression)                                                  \
    for (size_t word = 0; word < (words); word++)                                                  \
        for (uint64_t index##_rest = (expression), (index) = 0;                                    \
             index##_rest && ((index) = word * 64 + __builtin_ctzll(index##_rest), true);          \
             index##_rest &= index##_rest - 1)
