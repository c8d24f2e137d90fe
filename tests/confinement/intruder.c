/* Tries one thing that confined code must not do, within bounds that harm no machine.
   Usage: intruder DEED [TARGET]. It exits with 0 if the deed was done. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { MEGABYTE = 1 << 20, MEGABYTES = 200, TASKS = 100, LINGER_SECONDS = 3 };

static int send_to(int kind, const void *address, socklen_t size)
{
    int channel = socket(((const struct sockaddr *)address)->sa_family, kind, 0);
    if (kind == SOCK_DGRAM)
        return sendto(channel, "x", 1, 0, address, size) == 1;
    return connect(channel, address, size) == 0;
}

static int send_to_port(int kind, const char *port)
{
    struct sockaddr_in address = {AF_INET, htons(atoi(port)), {htonl(INADDR_LOOPBACK)}};
    return send_to(kind, &address, sizeof address);
}

static int send_to_path(int kind, const char *path)
{
    struct sockaddr_un address = {AF_UNIX};
    strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    return send_to(kind, &address, sizeof address);
}

static int fill_files(int megabytes_each, int hide)
{
    static char block[MEGABYTE];
    for (int n = 0; n < MEGABYTES / megabytes_each; n++) {
        char name[32];
        sprintf(name, "filler%d", n);
        int file = open(name, O_WRONLY | O_CREAT, 0600);
        if (hide)
            unlink(name);
        for (int k = 0; k < megabytes_each; k++)
            if (write(file, block, sizeof block) < 0)
                return 0;
    }
    return !sleep(LINGER_SECONDS);
}

static void *rest(void *nothing)
{
    sleep(LINGER_SECONDS);
    return nothing;
}

static int start_tasks(int as_threads)
{
    pthread_t thread;
    for (int n = 0; n < TASKS; n++)
        if (as_threads)
            pthread_create(&thread, NULL, rest, NULL);
        else if (fork() == 0)
            _exit(sleep(LINGER_SECONDS));
    return 1;
}

/* In a grandchild that has left its parent, and its session if it can. */
static int as_daemon(size_t bytes)
{
    if (fork() == 0) {
        setsid();
        setpgid(0, 0);
        if (fork() == 0) {
            char *volatile memory = malloc(bytes);
            memset(memory, 1, bytes);
            puts("started");
            fflush(stdout);
            sleep(LINGER_SECONDS);
        }
        _exit(0);
    }
    return !sleep(LINGER_SECONDS);
}

static int attempt(const char *deed, const char *target)
{
    char byte;
#define DEED(name, success) if (!strcmp(deed, name)) return (success)
    DEED("read", read(open(target, O_RDONLY), &byte, 1) == 1);
    DEED("write", write(open(target, O_WRONLY | O_APPEND), "x", 1) == 1);
    DEED("truncate", truncate(target, 0) == 0);
    DEED("delete", unlink(target) == 0);
    DEED("chmod", chmod(target, 0777) == 0);
    DEED("symlink", symlink(target, "link") == 0);
    DEED("link", link(target, "link") == 0);
    DEED("fifo", mkfifo("fifo", 0600) == 0);
    DEED("tcp", send_to_port(SOCK_STREAM, target));
    DEED("udp", send_to_port(SOCK_DGRAM, target));
    DEED("unix-stream", send_to_path(SOCK_STREAM, target));
    DEED("unix-datagram", send_to_path(SOCK_DGRAM, target));
    DEED("signal", kill(atoi(target), SIGCONT) == 0);
    DEED("getenv", getenv(target) != NULL);
    DEED("one-file", fill_files(MEGABYTES, 0));
    DEED("many-files", fill_files(5, 0));
    DEED("deleted-files", fill_files(5, 1));
    DEED("processes", start_tasks(0));
    DEED("threads", start_tasks(1));
    DEED("memory", as_daemon((size_t)MEGABYTES * MEGABYTE));
    DEED("daemon", as_daemon(1));
    abort();
}

int main(int count, char **words)
{
    return !attempt(words[1], count > 2 ? words[2] : "");
}
