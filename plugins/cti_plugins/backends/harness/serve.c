/* The main program under CTI: it answers the runner's requests (cti/execution/session.py). */
#define _DEFAULT_SOURCE
#include "harness.h"
#include "inspect.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static FILE *answers;
static const char *inspection_folder;

static void flush_caches(size_t bytes)
{
    static volatile unsigned char *sweep;
    if (!sweep && !(sweep = calloc(bytes, 1)))
        cti_fail("allocating memory to flush the caches");
    for (size_t i = 0; i < bytes; i += 64)
        sweep[i]++;
}

static void call(int count, int cold, size_t sweep_bytes)
{
    if (inspection_folder)
        cti_begin_inspection(inspection_folder);
    while (count--) {
        cti_restore();
        if (cold)
            flush_caches(sweep_bytes);
        fprintf(answers, "\t%.9e", inspection_folder ? cti_inspected_call() : cti_timed_call());
        if (cti_transfer_seconds >= 0)
            fprintf(answers, "\ttransfers=%.9e", cti_transfer_seconds);
    }
    if (inspection_folder)
        cti_end_inspection(inspection_folder);
}

static void save(const char *folder)
{
    for (struct cti_argument *a = cti_arguments; a < cti_arguments + cti_count; a++) {
        cti_collect(a);
        if (cti_was_overrun(a))
            fprintf(answers, "\toverrun=%s", a->name);
        if (!a->restored && cti_was_modified(a)) {
            fprintf(answers, "\tmodified=%s", a->name);
            a->restored = 1;
        }
        if (cti_is_output(a)) {
            FILE *file = fdopen(cti_open(folder, a->data, O_WRONLY | O_CREAT | O_EXCL), "wb");
            if (fwrite(a->memory, 1, a->bytes, file) != a->bytes || fclose(file))
                cti_fail("saving an output");
        }
    }
}

int main(int count, char **words)
{
    inspection_folder = count > 1 ? words[1] : NULL;
    /* The kernel may print, or read its input; neither must reach the conversation. */
    FILE *requests = fdopen(dup(STDIN_FILENO), "r");
    answers = fdopen(dup(STDOUT_FILENO), "w");
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);

    for (char line[16384]; fgets(line, sizeof line, requests);) {
        char *field[4];
        for (int i = 0; i < 4; i++)
            field[i] = strtok(i ? NULL : line, "\t\n");
        fputs("ok", answers);
        if (!strcmp(field[0], "load"))
            cti_load(field[2]);
        else if (!strcmp(field[0], "call"))
            call(atoi(field[1]), !strcmp(field[2], "cold"), strtoull(field[3], NULL, 10));
        else if (!strcmp(field[0], "save"))
            save(field[1]);
        fputs("\n", answers);
        fflush(answers);
    }
    return 0;
}
