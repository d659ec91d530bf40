/* Shortest routes over a grid of random costs, with a binary heap: what clang makes of plain C. */

#include "workload.h"

enum { SIDE = 24, CELLS = SIDE * SIDE };

struct entry {
    uint32_t distance;
    uint16_t cell;
};

static uint8_t cost[CELLS];
static uint32_t distance[CELLS];
static struct entry heap[4 * CELLS];
static int heap_size;

static void push(struct entry entry) {
    int at = heap_size++;
    for (; at > 0 && heap[(at - 1) / 2].distance > entry.distance; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = entry;
}

static struct entry pop(void) {
    struct entry first = heap[0], last = heap[--heap_size];
    int at = 0;
    for (int child; (child = 2 * at + 1) < heap_size; at = child) {
        if (child + 1 < heap_size && heap[child + 1].distance < heap[child].distance)
            child++;
        if (last.distance <= heap[child].distance)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

static void search(uint16_t start) {
    static const int8_t steps[4][2] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}};
    for (int cell = 0; cell < CELLS; cell++)
        distance[cell] = UINT32_MAX;
    distance[start] = 0;
    push((struct entry){0, start});
    while (heap_size > 0) {
        struct entry here = pop();
        if (here.distance > distance[here.cell])
            continue;
        for (int step = 0; step < 4; step++) {
            int x = here.cell % SIDE + steps[step][0], y = here.cell / SIDE + steps[step][1];
            if (x < 0 || x >= SIDE || y < 0 || y >= SIDE)
                continue;
            uint16_t next = (uint16_t)(y * SIDE + x);
            uint32_t through = here.distance + cost[next];
            if (through < distance[next]) {
                distance[next] = through;
                push((struct entry){through, next});
            }
        }
    }
}

RUN {
    uint64_t random = (uint64_t)n;
    uint32_t checksum = 0;
    for (int cell = 0; cell < CELLS; cell++) {
        random = random * 6364136223846793005u + 1442695040888963407u;
        cost[cell] = (uint8_t)(random >> 58) + 1;
    }
    for (int32_t round = 0; round < n; round++) {
        search((uint16_t)(checksum % CELLS));
        for (int cell = 0; cell < CELLS; cell++)
            checksum = checksum * 31 + distance[cell];
    }
    return (int32_t)checksum;
}
