// Keeps the GPU busy while the host queues a timed launch, so that launch latency is not timed.
extern "C" __global__ void delay(long long cycles)
{
    for (long long end = clock64() + cycles; clock64() < end;) {}
}
