/* What profilers can have done around the calls of one request. See inspect.c. */
void cti_begin_inspection(const char *folder);
double cti_inspected_call(void);
void cti_end_inspection(const char *folder);
