/* Finds a global or a function in this program's own symbol table, which has the static ones too. */
#define _GNU_SOURCE
#include "harness.h"

#ifndef __linux__
void *cti_symbol(const char *name, const char *file, const char *function, size_t bytes)
{
    cti_fail("a memory image needs Linux");
    return NULL;
}
#else
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const ElfW(Sym) *first, *end;
static const char *names;
static char *base;

static int note_base(struct dl_phdr_info *program, size_t size, void *unused)
{
    base = (char *)program->dlpi_addr;
    return 1; /* The first is the program itself. */
}

static void read_table(void)
{
    int file = cti_open("/proc/self", "exe", O_RDONLY);
    const char *bytes = mmap(NULL, (size_t)lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        cti_fail("reading the program's symbols");
    const ElfW(Ehdr) *header = (const void *)bytes;
    const ElfW(Shdr) *sections = (const void *)(bytes + header->e_shoff);
    for (const ElfW(Shdr) *section = sections; section < sections + header->e_shnum; section++)
        if (section->sh_type == SHT_SYMTAB) {
            first = (const void *)(bytes + section->sh_offset);
            end = first + section->sh_size / sizeof *first;
            names = bytes + sections[section->sh_link].sh_offset;
        }
    if (!first)
        cti_fail("a memory image needs symbols, so the build must not strip them");
    dl_iterate_phdr(note_base, NULL);
}

/* Compilers number a function's static variables, and -flto adds endings of its own. */
static int is_named(const char *symbol, const char *name, int may_have_ending)
{
    size_t length = strlen(name);
    return !strncmp(symbol, name, length) &&
           (!symbol[length] || (symbol[length] == '.' && may_have_ending));
}

/* A function has no `bytes`. Of namesakes, the one from `file` is taken. */
void *cti_symbol(const char *name, const char *file, const char *function, size_t bytes)
{
    char as_clang_has_it[2048];
    const char *source = "";
    const ElfW(Sym) *best = NULL;
    int best_score = 0, is_local = strcmp(function, "-") != 0;
    if (!first)
        read_table();
    snprintf(as_clang_has_it, sizeof as_clang_has_it, "%s.%s", function, name);
    for (const ElfW(Sym) *symbol = first; symbol < end; symbol++) {
        const char *spelled = names + symbol->st_name;
        int kind = symbol->st_info & 15, is_static = symbol->st_info >> 4 == STB_LOCAL;
        if (kind == STT_FILE)
            source = spelled;
        int fits = bytes ? kind == STT_OBJECT && symbol->st_size == bytes
                         : kind == STT_FUNC || kind == STT_GNU_IFUNC || strstr(spelled, "__vtab_");
        int has_ending = bytes || strstr(spelled, ".lto_priv");
        if (!fits || !symbol->st_shndx ||
            !(is_named(spelled, name, has_ending) || is_named(spelled, as_clang_has_it, 1)))
            continue;
        int score = 1 + (is_local == (strchr(spelled, '.') != NULL)) +
                    2 * !strcmp(is_static ? source : "-", file);
        if (score > best_score)
            best = symbol, best_score = score;
    }
    if (best && (best->st_info & 15) == STT_GNU_IFUNC)
        return ((void *(*)(void))(base + best->st_value))();
    return best ? base + best->st_value : NULL;
}
#endif
