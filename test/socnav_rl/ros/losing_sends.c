/* Preloaded, it drops a process's datagrams while LOSE_SENDS is in its environment. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/types.h>

ssize_t sendto(int socket, const void *data, size_t size, int flags, const void *to, unsigned to_size)
{
    __typeof__(sendto) *next = dlsym(RTLD_NEXT, "sendto");
    return getenv("LOSE_SENDS") ? (ssize_t)size : next(socket, data, size, flags, to, to_size);
}

ssize_t sendmsg(int socket, const void *message, int flags)
{
    __typeof__(sendmsg) *next = dlsym(RTLD_NEXT, "sendmsg");
    return getenv("LOSE_SENDS") ? 1 : next(socket, message, flags);
}
