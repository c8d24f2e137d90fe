/* Preloaded into every process of a build. In a compiler's driver, however it was named or wrapped,
 * it logs the command to $CTI_RECORD and adds the lines of $CTI_COMPILE_FLAGS and $CTI_LINK_FLAGS. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DRIVER "(^|[/-])(gcc|g\\+\\+|gfortran|clang|clang\\+\\+|cc|c\\+\\+)(-[0-9.]+)?$"
#define INPUT "^@|\\.([cC]|cc|cu|cp|cpp|CPP|cxx|c\\+\\+|[fF](or|OR|tn|TN|pp|PP|[0-9][0-9])?|o|obj|a)$"
#define NO_LINK "^-(c|S|E|M|MM|r|fsyntax-only)$"
#define HIDES_CODE "^-(s|std=f95|static|static-pie|Wl,-s|Wl,--strip-all|f(file|debug)-prefix-map=.*)$"

static int matches(const char *pattern, int count, char **words)
{
    regex_t compiled;
    int found = 0;
    if (regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB))
        return 0;
    while (count-- && !found)
        found = !regexec(&compiled, *words++, 0, NULL, 0);
    regfree(&compiled);
    return found;
}

/* The count of words, the folder and the words, each ended by a null; in one write, for make -j. */
static void record(const char *log, int count, char **words)
{
    char folder[PATH_MAX], *text;
    size_t bytes;
    FILE *stream = open_memstream(&text, &bytes);
    fprintf(stream, "%d%c%s%c", count, 0, getcwd(folder, sizeof folder) ? folder : ".", 0);
    for (int i = 0; i < count; i++)
        fprintf(stream, "%s%c", words[i], 0);
    fclose(stream);
    int file = open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    if (write(file, text, bytes) < 0)
        perror(log);
}

static int begins_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

/* Beside the copy lie links to the folder's neighbours. What is in those must stay as it is. */
static void refuse_writing_outside(int count, char **words)
{
    char folder[PATH_MAX + 1], *output = ".";
    const char *work = getenv("CTI_WORK");
    for (int i = 1; i + 1 < count; i++)
        if (!strcmp(words[i], "-o"))
            output = words[i + 1];
    if (!realpath(dirname(strdup(output)), folder) || begins_with(folder, work))
        return;
    if (*output != '/' || begins_with(output, work) ||
        begins_with(strcat(folder, "/"), getenv("CTI_ORIGINAL"))) {
        fprintf(stderr, "error: the build writes to %s. Call CTI in a folder that holds that one.\n",
                folder);
        _exit(1);
    }
}

static char **add_lines(char **end, const char *variable)
{
    char *lines = strdup(getenv(variable) ? getenv(variable) : "");
    for (char *line = strtok(lines, "\n"); line; line = strtok(NULL, "\n"))
        *end++ = line;
    return end;
}

struct cuda {
    int is_static;
    char *shared;
};

static void look_for_cuda(const char *word, struct cuda *cuda)
{
    char text[PATH_MAX + 32];
    glob_t found;
    FILE *listed = *word == '@' ? fopen(word + 1, "re") : NULL;
    while (listed && fscanf(listed, "%4000s", text) == 1) {
        char *end = text;
        for (char *at = text; *at; at++)
            if (*at != '"')
                *end++ = *at;
        *end = 0;
        if (*text != '@')
            look_for_cuda(text, cuda);
    }
    int is_archive = strstr(word, "/libcudart_static.a") != NULL;
    cuda->is_static |= is_archive || !strcmp(word, "-lcudart_static");
    if (cuda->shared || !(is_archive || begins_with(word, "-L")))
        return;
    snprintf(text, sizeof text, "%s/libcudart.so*", is_archive ? dirname(strdup(word)) : word + 2);
    cuda->shared = glob(text, 0, NULL, &found) ? NULL : realpath(found.gl_pathv[0], NULL);
}

/* Launches can be watched only in CUDA's shared runtime, which lies beside the static one. It is
 * linked first, so that nothing is taken from that. */
static char **add_shared_cuda(char **end, int count, char **words)
{
    struct cuda cuda = {0, NULL};
    for (int i = 1; i < count; i++)
        look_for_cuda(words[i], &cuda);
    if (!cuda.is_static || !cuda.shared || asprintf(end, "-Wl,-rpath,%s", dirname(strdup(cuda.shared))) < 0)
        return end;
    char *more[] = {"-Wl,--push-state,--no-as-needed", cuda.shared, "-Wl,--pop-state"};
    memcpy(end + 1, more, sizeof more);
    return end + 1 + sizeof more / sizeof *more;
}

__attribute__((constructor)) static void intercept(int count, char **words)
{
    char path[PATH_MAX] = "", *program = path;
    const char *log = getenv("CTI_RECORD"), *changes = getenv("CTI_COMPILE_FLAGS");
    if (!log || readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        return;
    if (changes && strstr(path, "strip") && matches("[/-]strip$", 1, &program))
        _exit(0);
    if (strstr(path, "/nvcc") && matches("/nvcc$", 1, &program) && matches(INPUT, count - 1, words + 1)) {
        refuse_writing_outside(count, words);
        record(log, count, words); /* The host compiler that it starts gets the flags. */
        return;
    }
    if (!matches(DRIVER, 1, &program) || !matches(INPUT, count - 1, words + 1))
        return;
    refuse_writing_outside(count, words);
    record(log, count, words);
    unsetenv("CTI_RECORD"); /* A driver starts others, for -flto among them. */
    if (!changes)
        return;

    char **changed = calloc(count + 256, sizeof *changed), **end = changed;
    *end++ = words[0];
    if (!matches(NO_LINK, count, words))
        end = add_shared_cuda(add_lines(end, "CTI_LINK_FLAGS"), count, words);
    for (int i = 1; i < count; i++)
        if (!matches(HIDES_CODE, 1, words + i))
            *end++ = words[i];
    end = add_lines(end, "CTI_COMPILE_FLAGS");
    if (matches("gfortran", 1, &program))
        add_lines(end, "CTI_FORTRAN_FLAGS");
    execv(path, changed);
}
