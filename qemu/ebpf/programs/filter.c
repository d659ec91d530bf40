// Gives the destination port of a TCP or UDP packet in an Ethernet frame whose IPv4 header has the
// right checksum, and otherwise 0.

#include "program.h"

uint64_t run(uint8_t *packet, uint64_t length) {
    const uint16_t *words = (const uint16_t *)packet;
    if (length < 34 || __builtin_bswap16(words[6]) != 0x0800 || packet[14] >> 4 != 4) {
        return 0;
    }
    uint32_t header_words = 2 * (packet[14] & 15), sum = 0;
    if (header_words < 10 || length < 18 + 2 * header_words) {
        return 0;
    }
    for (uint32_t index = 0; index < header_words; index++) {
        sum += words[7 + index];
    }
    sum = (sum & 0xffff) + (sum >> 16);
    if (sum != 0xffff || (packet[23] != 6 && packet[23] != 17)) {
        return 0;
    }
    return __builtin_bswap16(words[8 + header_words]);
}
