// Calls every function of WASI through wasi-libc's own declarations, and prints each wrong answer.
#include <stdio.h>
#include <string.h>
#include <wasi/api.h>

#define CHECK(holds) ((holds) ? 0 : printf("line %d: %s\n", __LINE__, #holds))
#define GIVES(errno, call) CHECK(__wasi_##call == __WASI_ERRNO_##errno)
// The stream on the left cannot do it, and descriptor 3 is not open.
#define REFUSES(errno, name, ...) (GIVES(errno, name(1, __VA_ARGS__)), GIVES(BADF, name(3, __VA_ARGS__)))

static uint8_t bytes[256] __attribute__((aligned(8)));
static void *const room = bytes;
static __wasi_size_t size;

static void files_are_refused(void) {
    REFUSES(SPIPE, fd_advise, 0, 0, 0);
    REFUSES(SPIPE, fd_allocate, 0, 0);
    REFUSES(NOTSUP, fd_fdstat_set_flags, __WASI_FDFLAGS_NONBLOCK);
    REFUSES(NOTSUP, fd_fdstat_set_rights, 0, 0);
    REFUSES(INVAL, fd_filestat_set_size, 0);
    REFUSES(NOTSUP, fd_filestat_set_times, 0, 0, 0);
    REFUSES(SPIPE, fd_pread, room, 0, 0, room);
    REFUSES(BADF, fd_prestat_get, room);
    REFUSES(BADF, fd_prestat_dir_name, room, 1);
    REFUSES(SPIPE, fd_pwrite, room, 0, 0, room);
    REFUSES(NOTDIR, fd_readdir, room, 1, 0, room);
    REFUSES(NOTSUP, fd_renumber, 2);
    REFUSES(SPIPE, fd_seek, 0, 0, room);
    REFUSES(SPIPE, fd_tell, room);
    REFUSES(NOTDIR, path_create_directory, "a");
    REFUSES(NOTDIR, path_filestat_get, 0, "a", room);
    REFUSES(NOTDIR, path_filestat_set_times, 0, "a", 0, 0, 0);
    REFUSES(NOTDIR, path_link, 0, "a", 1, "b");
    REFUSES(NOTDIR, path_open, 0, "a", 0, 0, 0, 0, room);
    REFUSES(NOTDIR, path_readlink, "a", room, 1, room);
    REFUSES(NOTDIR, path_remove_directory, "a");
    REFUSES(NOTDIR, path_rename, "a", 1, "b");
    REFUSES(NOTDIR, path_unlink_file, "a");
    REFUSES(NOTSOCK, sock_accept, 0, room);
    REFUSES(NOTSOCK, sock_recv, room, 0, 0, room, room);
    REFUSES(NOTSOCK, sock_send, room, 0, 0, room);
    REFUSES(NOTSOCK, sock_shutdown, 0);
    GIVES(NOTDIR, path_symlink("a", 1, "b"));
    GIVES(INVAL, fd_sync(1));
    GIVES(INVAL, fd_datasync(1));
    GIVES(SUCCESS, sched_yield());
}

// Each object lacks its last byte, or lies where an address would wrap.
static void pointers_are_checked(uint8_t *end) {
    void *const top = (void *)-4;
    GIVES(FAULT, args_sizes_get(room, (void *)(end - 3)));
    GIVES(FAULT, args_get(room, end - sizeof "guest.wasm" + 1));
    GIVES(SUCCESS, args_get(room, end - sizeof "guest.wasm"));
    GIVES(FAULT, args_get(top, room));
    GIVES(FAULT, environ_sizes_get(top, room));
    GIVES(SUCCESS, environ_get(room, room));
    GIVES(FAULT, clock_res_get(0, (void *)(end - 7)));
    GIVES(FAULT, clock_time_get(1, 0, top));
    GIVES(INVAL, clock_time_get(4, 0, room));
    GIVES(FAULT, fd_fdstat_get(1, (void *)(end - 23)));
    GIVES(FAULT, fd_filestat_get(1, (void *)(end - 63)));
    GIVES(FAULT, random_get(end - 1, 2));
    GIVES(FAULT, random_get(room, -1));
    GIVES(FAULT, poll_oneoff(room, room, 0x10000000, &size));
    GIVES(FAULT, poll_oneoff(room, (void *)(end - 31), 1, &size));
    // Nothing is written or read before the fault.
    const __wasi_ciovec_t bad[] = {{(const uint8_t *)"lost", 4}, {end - 1, 2}};
    GIVES(FAULT, fd_write(1, bad, 2, &size));
    GIVES(FAULT, fd_write(1, bad, 1, top));
    GIVES(FAULT, fd_write(1, bad, 0x20000000, &size));
    GIVES(FAULT, fd_read(0, &(__wasi_iovec_t){room, 4}, 1, top));
}

static void streams_work(void) {
    const __wasi_iovec_t buffers[] = {{room, 0}, {room, 4}};
    GIVES(SUCCESS, fd_read(0, buffers, 2, &size));
    CHECK(size == 4 && memcmp(room, "abcd", 4) == 0);
    GIVES(BADF, fd_read(1, buffers, 2, &size));
    const __wasi_ciovec_t pieces[] = {{(const uint8_t *)"gath", 4}, {(const uint8_t *)"ered\n", 5}};
    GIVES(BADF, fd_write(0, pieces, 2, &size));
    GIVES(SUCCESS, fd_write(1, pieces, 2, &size));
    CHECK(size == 9);
    __wasi_fdstat_t status;
    GIVES(SUCCESS, fd_fdstat_get(0, &status));
    CHECK(status.fs_filetype == __WASI_FILETYPE_UNKNOWN && status.fs_rights_inheriting == 0);
    CHECK((status.fs_rights_base & (__WASI_RIGHTS_FD_READ | __WASI_RIGHTS_FD_WRITE)) == __WASI_RIGHTS_FD_READ);
    GIVES(SUCCESS, fd_close(2));
    GIVES(BADF, fd_write(2, pieces, 2, &size));
    GIVES(BADF, fd_close(2));
    uint64_t random[2] = {0};
    GIVES(SUCCESS, random_get((uint8_t *)random, sizeof random));
    CHECK(random[0] != random[1]);
}

static void the_earliest_clock_ends_a_sleep(void) {
    __wasi_timestamp_t start, now;
    GIVES(SUCCESS, clock_time_get(__WASI_CLOCKID_MONOTONIC, 0, &start));
    __wasi_subscription_t wanted[] = {
        {7, {__WASI_EVENTTYPE_CLOCK, {.clock = {__WASI_CLOCKID_REALTIME, 3600000000000, 0, 0}}}},
        {8, {__WASI_EVENTTYPE_CLOCK, {.clock = {__WASI_CLOCKID_MONOTONIC, start + 20000000, 0, __WASI_SUBCLOCKFLAGS_SUBSCRIPTION_CLOCK_ABSTIME}}}},
    };
    __wasi_event_t events[2];
    GIVES(SUCCESS, poll_oneoff(wanted, events, 2, &size));
    GIVES(SUCCESS, clock_time_get(__WASI_CLOCKID_MONOTONIC, 0, &now));
    CHECK(size == 1 && events[0].userdata == 8 && events[0].error == 0 && now - start >= 20000000);
    wanted[1].u = (__wasi_subscription_u_t){__WASI_EVENTTYPE_FD_WRITE, {.fd_write = {3}}};
    GIVES(SUCCESS, poll_oneoff(wanted, events, 2, &size));
    CHECK(size == 1 && events[0].type == __WASI_EVENTTYPE_FD_WRITE && events[0].error == __WASI_ERRNO_BADF);
    GIVES(INVAL, poll_oneoff(wanted, events, 0, &size));
}

int main(void) {
    files_are_refused();
    pointers_are_checked((uint8_t *)((__builtin_wasm_memory_grow(0, 1) + 1) << 16));
    streams_work();
    the_earliest_clock_ends_a_sleep();
}
