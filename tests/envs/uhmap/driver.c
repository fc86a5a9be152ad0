/* Stands in for NVIDIA's driver. It checks what it is asked, and runs a launch with the CPU's build of the kernel. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { OK = 0, INVALID_VALUE = 1, INVALID_CONTEXT = 201, NOT_FOUND = 500 };
void (*cpu_run)(uint64_t index, uint64_t *arguments);
void *last_stream;
static void *current, *const CONTEXT = (void *)0xC0, *const MODULE = (void *)0xD0, *const FUNCTION = (void *)0xF0;
static char *arena, *unused;

static int init(unsigned flags) { return (arena = unused = malloc(1 << 28)) ? OK : INVALID_VALUE; }
static int get_device(int *device, int index) { return *device = index, OK; }
static int retain(void **context, int device) { return *context = CONTEXT, OK; }
static int set_current(void *context) { return current = context, OK; }
static int load(void **module, const char *text) { return *module = MODULE, strstr(text, ".entry run(") ? OK : INVALID_VALUE; }
static int find(void **function, void *module, const char *name) {
    return *function = FUNCTION, module == MODULE && !strcmp(name, "run") ? OK : NOT_FOUND;
}
static int allocate(char **address, size_t size, unsigned flags) {
    *address = memset(unused, 0xAB, size);
    unused += (size + 255) / 256 * 256;
    return current != CONTEXT ? INVALID_CONTEXT : size && flags == 1 ? OK : INVALID_VALUE;
}
static int attribute(void **value, int which, char *address) {
    return *value = CONTEXT, arena <= address && address < unused ? OK : INVALID_VALUE;
}
static int launch(void *function, unsigned worlds, unsigned grid_y, unsigned grid_z, unsigned lanes, unsigned y,
                  unsigned z, unsigned shared, void *stream, uint64_t **parameters, void **extra) {
    char **arguments = (char **)parameters[0];
    if (function != FUNCTION || lanes != 32 || grid_y * grid_z * y * z != 1 || extra) return INVALID_VALUE;
    for (int i = 1; i < 4; i++)
        if (arguments[i] && !(arena <= arguments[i] && arguments[i] < unused)) return INVALID_VALUE;
    last_stream = stream;
    for (unsigned index = 0; index < worlds; index++) cpu_run(index, parameters[0]);
    return OK;
}
static int nothing(void *handle) { return OK; }

int cuGetProcAddress_v2(const char *name, void **found, int version, uint64_t flags, int *status) {
    struct { const char *name; void *function; } known[] = {
        {"cuInit", init}, {"cuDeviceGet", get_device}, {"cuDevicePrimaryCtxRetain", retain},
        {"cuCtxSetCurrent", set_current}, {"cuModuleLoadData", load}, {"cuModuleGetFunction", find},
        {"cuMemAllocManaged", allocate}, {"cuMemFree", nothing}, {"cuPointerGetAttribute", attribute},
        {"cuLaunchKernel", launch}, {"cuStreamSynchronize", nothing},
    };
    *found = NULL;
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (!strcmp(name, known[i].name)) *found = known[i].function;
    return OK;
}
