/*
 * Reads Lua tables into the library's structs of options, and makes Lua tables of the library's
 * events and rows. Each struct is described by a list of its fields, with their keys and offsets.
 */
#ifndef CLIENT_LUA_FIELDS_H
#define CLIENT_LUA_FIELDS_H

#include "client/lua/core.h"
#include "proto/option.h"

/* A field's kind says how it is converted, and for an option also which values it takes. */
enum field_kind {
    FIELD_BOOLEAN,
    FIELD_STRING,
    FIELD_BYTES,         /* a pointer, and after it a size_t */
    FIELD_WORD,          /* an enum in C, and a word of proto/words.h in Lua */
    FIELD_STATUS,        /* in events only: a timerd_status */
    FIELD_TABLE,         /* in events only: a pointer to another struct */
    FIELD_INTEGER,       /* signed; 0 is the default */
    FIELD_EXACT_INTEGER, /* signed; a 0 in Lua is passed on as TIMERD_ZERO */
    FIELD_COUNT,         /* unsigned; an option is at least 1 */
    FIELD_LIMIT,         /* a count, or math.huge for TIMERD_FOREVER */
    FIELD_SECONDS,       /* nanoseconds in C; a 0 in Lua is passed on as TIMERD_ZERO */
    FIELD_PERIOD,        /* seconds, above 0 */
    FIELD_SCALE,         /* a double; a 0 in Lua is passed on as TIMERD_ZERO */
    FIELD_FUNCTION,      /* in options only: checked here, and kept by the Lua side */
    FIELD_BY_SPEC,       /* a row of options: its type and range choose one of the kinds above */
};

/* One member of a struct. A list of fields ends with a field that has no key. */
struct field {
    const char *key;
    enum field_kind kind;
    size_t offset;
    size_t size;
    const void *detail; /* the words of FIELD_WORD, the fields of FIELD_TABLE, or the spec */
};

/*
 * These make the entries of a list. The key is the member's name, except with FIELD_AS. SPEC_FIELD
 * takes the attributes of a row of options.
 */
#define FIELD_AS(key, type, member, KIND, detail)                                                  \
    {                                                                                              \
        key, FIELD_##KIND, offsetof(type, member), sizeof(__typeof__(((type *)0)->member)), detail \
    }
#define FUNCTION_FIELD(name)                                                                       \
    {                                                                                              \
        .key = #name, .kind = FIELD_FUNCTION                                                       \
    }
#define FIELD(type, member, KIND) FIELD_AS(#member, type, member, KIND, NULL)
#define WORD_FIELD(type, member, words) FIELD_AS(#member, type, member, WORD, words)
#define SPEC_FIELD(type, member, ...)                                                              \
    FIELD_AS(#member, type, member, BY_SPEC, SPEC_OF(member, __VA_ARGS__))

/* Some fields, and the struct that they are read into. */
struct form {
    const struct field *fields;
    void *target;
};

/*
 * Reads a table of options, or nil, into the forms, whose list ends with a form that has no fields.
 * Raises an error for a bad value or an unknown key. The values are left on the stack, so that the
 * strings which the structs point to stay alive.
 */
void fields_read(lua_State *L, int index, const struct form *forms);

/* Pushes a struct as a table. A NULL pointer, to it or in it, becomes nil. */
void fields_push(lua_State *L, const struct field *fields, const void *source);

/* Each of these reads the value at `index`, or raises an error that starts with `what`. */
const char *read_string(lua_State *L, int index, const char *what);
const char *read_optional_string(lua_State *L, int index, const char *what);
const char *read_bytes(lua_State *L, int index, const char *what, size_t *size);
lua_Number read_number(lua_State *L, int index, const char *what);
int64_t read_integer(lua_State *L, int index, const char *what, int64_t least, int64_t most);
/* Rounds to the nearest nanosecond. math.huge is TIMERD_FOREVER. */
timerd_ns read_seconds(lua_State *L, int index, const char *what);

/* Pushes a time in nanoseconds as a number of seconds. */
void push_seconds(lua_State *L, timerd_ns time);

#endif
