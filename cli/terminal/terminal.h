/* All that the CLI prints, but for jobs' own output, goes through here, and so has its control
 * characters made visible. Colour and wrapping are for terminals only. */
#pragma once

#include <stdio.h>

#include "base/json.h"

enum colour { PLAIN, BOLD, DIM, RED, GREEN, YELLOW, CYAN };

/* 0 if `out` is no terminal. */
int terminal_width(FILE *out);
int terminal_height(FILE *out);
bool terminal_takes_escapes(FILE *out);
/* By the user's locale. */
bool terminal_takes_utf8(void);
/* The columns that printable text takes. */
int text_width(const char *text);
/* Printable text on one line, of at most `width` columns. */
char *text_shorten(const char *text, int width);

/* Text that stays on its line. */
PRINTF_LIKE(3, 4) void print_text(FILE *out, enum colour colour, const char *format, ...);
/* A label, padded to `indent` columns, and a paragraph beside it, with a newline. */
PRINTF_LIKE(5, 6)
void print_labelled(FILE *out, enum colour colour, const char *label, int indent,
                    const char *format, ...);
#define print_paragraph(out, indent, ...) print_labelled(out, PLAIN, "", indent, __VA_ARGS__)
/* Indented lines that are never wrapped: a traceback, or a command to copy. */
void print_verbatim(FILE *out, enum colour colour, int indent, const char *text);
void print_json(const json_t *json);
/* An object of one member, which is null for NULL. */
void print_json_member(const char *key, const char *value);

/* On standard error. */
#define say(...) print_labelled(stderr, CYAN, "jobsubmit:", 11, __VA_ARGS__)
#define say_error(...) print_labelled(stderr, RED, "error:", 7, __VA_ARGS__)
PRINTF_LIKE(1, 2) void say_warning(const char *format, ...);
/* Borrowed text that begins each of those warnings from now on; NULL for none. */
void set_warning_subject(const char *subject);
