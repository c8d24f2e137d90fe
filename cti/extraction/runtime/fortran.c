/* What the probes in Fortran call (cti/extraction/fortran/probes.py). They have no variables of their
 * own, so the depth of each site's calls is counted here. The names suit -fno-underscoring too. */
#define _GNU_SOURCE
#include "probes.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ALSO(name, target) extern __typeof__(target) name __attribute__((alias(#target)))

enum { MAX_ARGUMENTS = 256, MAX_RANK = 15, CLASS_BYTES = 16 };

/* gfortran's, since version 8. */
struct descriptor {
    char *data;
    size_t offset, item_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span;
    struct {
        ptrdiff_t stride, low, high;
    } dimensions[MAX_RANK];
};

static __thread struct {
    int depth, ticket;
} calls[sizeof cti_armed];
static long result_bytes;

void ctibegin_(const int *site)
{
    if (!calls[*site].depth++)
        calls[*site].ticket = cti_armed[*site] ? cti_begin(*site) : 0;
}

void ctiend_(const int *site)
{
    if (!--calls[*site].depth && calls[*site].ticket)
        cti_end(calls[*site].ticket);
}

static void *copied(const void *memory, size_t bytes)
{
    return memcpy(malloc(bytes), memory, bytes);
}

static void describe(const struct descriptor *array)
{
    char text[64];
    snprintf(text, sizeof text, " %d %zu", array->type, array->item_bytes);
    cti_instance(text);
    for (int i = 0; i < array->rank; i++) {
        ptrdiff_t extent = array->dimensions[i].high - array->dimensions[i].low + 1;
        snprintf(text, sizeof text, " %td %td", extent, array->dimensions[i].stride);
        cti_instance(text);
    }
}

/* What the procedure was passed. Where that was made for this call, a copy that outlasts it. */
static void *original(const char *passing, void *given)
{
    const struct descriptor *array = given;
    if (!given || !strchr("ceoavr", *passing))
        return given;
    if (!strcmp(passing, "class"))
        return copied(given, CLASS_BYTES);
    describe(array);
    if (!strcmp(passing, "assumed"))
        return copied(array, (size_t)((char *)&array->dimensions[array->rank] - (char *)array));
    if (!strcmp(passing, "result"))
        result_bytes = (long)array->item_bytes;
    return strcmp(passing, "value") ? array->data : copied(array->data, array->item_bytes);
}

/* `listing` has a name, a way of passing and a role for each of the others (memory/dummies.py). */
void ctienter_(const int *site, const char *listing, ...)
{
    if (calls[*site].depth++ || !(calls[*site].ticket = cti_armed[*site] && cti_wants(*site)))
        return;
    const volatile char *seen[MAX_ARGUMENTS];
    char name[80], passing[16], role[16], text[128];
    int count = 0, length, has_lengths = 0;
    va_list arguments;
    va_start(arguments, listing);
    result_bytes = 0;
    cti_instance("fortran");
    for (; sscanf(listing, "%79s %15s %15[a-z];%n", name, passing, role, &length) == 3; listing += length) {
        if (!strcmp(passing, "length") && !has_lengths++)
            (void)va_arg(arguments, size_t); /* The listing's own. */
        snprintf(text, sizeof text, ";%s %s %s", name, passing, role);
        cti_instance(text);
        void *address = original(passing, va_arg(arguments, void *));
        if (strcmp(passing, "result"))
            cti_parameter(address, 0);
        if (address && strchr("scavp", *passing) && count < MAX_ARGUMENTS)
            seen[count++] = address;
    }
    va_end(arguments);
    cti_enter();
    while (count--) /* The procedure may have read them already, and would not again. */
        (void)*seen[count];
}

void ctileave_(const int *site, const void *result)
{
    if (!--calls[*site].depth && calls[*site].ticket)
        cti_leave(result, result_bytes);
}

/* Its caller reads a variable that gave an array its bounds, before the capture began. */
void ctiread_(const void *value)
{
    (void)value;
}

ALSO(ctibegin, ctibegin_);
ALSO(ctiend, ctiend_);
ALSO(ctienter, ctienter_);
ALSO(ctileave, ctileave_);
ALSO(ctiread, ctiread_);
