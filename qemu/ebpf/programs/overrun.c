// Trusts the packet's first byte to say where a word is, so a packet can lead it astray.

#include "program.h"

uint64_t run(uint8_t *packet, uint64_t length) {
    return length == 0 ? 0 : *(uint32_t *)(packet + packet[0]);
}
