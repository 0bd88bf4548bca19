/* The timed half of stub_calls.py. Prints nanoseconds a call: through the PLT, through a stub. */
#include <stdio.h>
#include <time.h>

enum { CALLS = 200000, ROUNDS = 20, PAIRS = 4 };

#define LOOP(function)                                   \
    int function(int);                                   \
    static int loop_##function(void) {                   \
        int x = 0;                                       \
        for (int i = 0; i < CALLS; i++) x = function(x); \
        return x;                                        \
    }
LOOP(plt0) LOOP(plt1) LOOP(plt2) LOOP(plt3) LOOP(stub0) LOOP(stub1) LOOP(stub2) LOOP(stub3)

static int (*const loops[PAIRS][2])(void) = {
    {loop_plt0, loop_stub0}, {loop_plt1, loop_stub1},
    {loop_plt2, loop_stub2}, {loop_plt3, loop_stub3},
};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

int main(void) {
    for (int pair = 0; pair < PAIRS; pair++) {
        double best[2] = {1e30, 1e30};
        for (int round = 0; round < 2 * ROUNDS; round++) {
            double start = now();
            if (loops[pair][round % 2]() != CALLS) return 1;
            double taken = now() - start;
            if (taken < best[round % 2]) best[round % 2] = taken;
        }
        printf("%f %f\n", best[0] / CALLS, best[1] / CALLS);
    }
    return 0;
}
