/* Included by the sources that CTI adds probes to, in its copy of the program. */
#ifndef CTI_PROBES_H
#define CTI_PROBES_H
#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Nonzero for the sites that are still of interest. */
extern char cti_armed[4096];

/* Timing. `cti_begin` gives what `cti_end` takes, which is 0 if the call is not timed. */
int cti_begin(int site);
void cti_end(int ticket);

/* Capture. Where `cti_wants` a call, it is told where each parameter lies, and then the result. */
int cti_wants(int site);
void cti_instance(const char *signature);
/* One that is passed by reference has no bytes. */
void cti_parameter(const volatile void *address, long bytes);
void cti_enter(void);
void cti_leave(const volatile void *result, long bytes);

#pragma GCC visibility pop
#ifdef __cplusplus
}
struct cti_leaving {
    ~cti_leaving() { cti_leave(0, 0); }
};
#endif

static __inline__ void cti_end_scope(int *ticket)
{
    if (*ticket)
        cti_end(*ticket);
}

#define CTI_TIME(site) \
    int cti_ticket __attribute__((cleanup(cti_end_scope))) = cti_armed[site] ? cti_begin(site) : 0;

#endif
