/* A stand-in for a real OpenBLAS. */
int other_thread_count;

void openblas_set_num_threads(int count) { other_thread_count = count; }
