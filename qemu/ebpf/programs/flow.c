// Picks one of sixteen queues by the FNV-1a hash of an IPv4 packet's addresses and ports.

#include "program.h"

uint64_t run(uint8_t *packet, uint64_t length) {
    if (length < 38) {
        return 0;
    }
    uint32_t hash = 2166136261;
    for (uint32_t index = 26; index < 38; index++) {
        hash = (hash ^ packet[index]) * 16777619;
    }
    return (hash ^ hash >> 16) % 16;
}
