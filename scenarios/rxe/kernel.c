#include "scenarios/rxe/kernel.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "scenarios/rxe/archive.h"

/* rdma_rxe asks for its checksum by name at run time, so no dependency brings in crc32_generic. */
#define MODULES                                                                                    \
    "virtio_pci", "virtio_console", "9pnet_virtio", "9p", "overlay", "dummy", "crc32_generic",     \
        "rdma_rxe", "rdma_ucm"

/* Part of the cache's path: change it with the list above or the files' format. */
#define CACHE_VERSION "1"

static const struct weft_span no_input;

static char *output_of(const char *package, const char *const *words)
{
    int output = weft_rxe_run(package, words, no_input);
    char *text = weft_rxe_read(output, NULL);
    close(output);
    return text;
}

static void run(const char *package, const char *const *words)
{
    close(weft_rxe_run(package, words, no_input));
}

static int open_file(const char *path, int flags)
{
    int descriptor = open(path, flags, 0644);
    if (descriptor < 0) {
        weft_rxe_fail("cannot open %s: %s", path, strerror(errno));
    }
    return descriptor;
}

static void enter(const char *folder)
{
    run("coreutils", WEFT_WORDS("mkdir", "-p", "--", folder));
    if (chdir(folder) != 0) {
        weft_rxe_fail("cannot enter %s: %s", folder, strerror(errno));
    }
}

static char *first_match(const char *pattern)
{
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0) {
        weft_rxe_fail("the kernel package has no %s", pattern);
    }
    char *path = weft_string_copy(found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static char *download(void)
{
    char *offer = output_of("apt", WEFT_WORDS("apt-cache", "depends", "^linux-image-amd64$"));
    const char *depends = strstr(offer, ": linux-image-");
    char name[128];
    if (!depends || sscanf(depends, ": %127s", name) != 1) {
        weft_rxe_fail("apt does not know Debian's kernel, linux-image-amd64");
    }
    free(offer);
    fprintf(stderr, "weft rxe: downloading %s, once\n", name);
    run("apt", WEFT_WORDS("apt-get", "download", name));
    return first_match("*.deb");
}

static void explain_failed_download(int status, void *downloading)
{
    if (status != 0 && *(bool *)downloading) {
        fputs("help: run `apt-get update`, or fetch a Debian linux-image-VERSION-amd64 package and "
              "pass --kernel FILE.deb\n",
              stderr);
    }
}

/* Takes xz, zstd or no compression. The caller frees the result. */
static char *decompress(struct weft_span bytes, size_t *length)
{
    bool zstd = bytes.length >= 4 && memcmp(bytes.data, "\x28\xb5\x2f\xfd", 4) == 0;
    int output =
        weft_rxe_run(zstd ? "zstd" : "xz-utils", WEFT_WORDS(zstd ? "zstd" : "xz", "-dcf"), bytes);
    char *plain = weft_rxe_read(output, length);
    close(output);
    return plain;
}

static char *read_path(const char *path, size_t *length)
{
    int descriptor = open_file(path, O_RDONLY);
    char *bytes = weft_rxe_read(descriptor, length);
    close(descriptor);
    return bytes;
}

/* The header is in the kernel's Documentation/arch/x86/boot.rst. */
static void save_image(const char *path)
{
    enum { SETUP_SECTORS = 0x1f1, PAYLOAD_FIELDS = 0x248, SECTOR_BYTES = 512, SIZE_SUFFIX = 4 };
    size_t length;
    char *image = read_path(path, &length);
    uint32_t payload[2] = {0};
    size_t start = 0;
    if (length >= PAYLOAD_FIELDS + sizeof payload) {
        memcpy(payload, image + PAYLOAD_FIELDS, sizeof payload);
        start = ((size_t)(uint8_t)image[SETUP_SECTORS] + 1) * SECTOR_BYTES + le32toh(payload[0]);
    }
    size_t packed = le32toh(payload[1]);
    if (packed <= SIZE_SUFFIX || start + packed > length) {
        weft_rxe_fail("%s is not an x86 kernel", path);
    }
    char *plain = decompress((struct weft_span){image + start, packed - SIZE_SUFFIX}, &length);
    int out = open_file("../vmlinux", O_WRONLY | O_CREAT | O_TRUNC);
    weft_rxe_write(out, (struct weft_span){plain, length});
    close(out);
    free(plain);
    free(image);
}

static void add_module(int archive, const char *path, unsigned position)
{
    size_t length;
    char *packed = read_path(path, &length);
    char *plain = decompress((struct weft_span){packed, length}, &length);
    char *name = weft_string_format("modules/%03u.ko", position);
    weft_archive_add_file(archive, name, (struct weft_span){plain, length});
    free(name);
    free(plain);
    free(packed);
}

static void save_modules(const char *version)
{
    char *base = realpath(access("lib/modules", F_OK) == 0 ? "." : "usr", NULL);
    if (!base) {
        weft_rxe_fail("the kernel package has no modules");
    }
    run("kmod", WEFT_WORDS("depmod", "-b", base, version));
    char *plan = output_of("kmod", WEFT_WORDS("modprobe", "-C", "/dev/null", "-d", base, "-S",
                                              version, "--show-depends", "-a", MODULES));
    int archive = open_file("modules.cpio", O_WRONLY | O_CREAT | O_TRUNC);
    weft_archive_add_folder(archive, "modules");
    unsigned count = 0;
    char *rest = plan;
    for (char *line; (line = strsep(&rest, "\n"));) {
        char *path = strchr(line, '/');
        if (!path) {
            continue; /* It is built in. */
        }
        for (char *end = strchr(path, '\0'); end[-1] == ' '; end--) {
            end[-1] = '\0';
        }
        /* Removing each one skips it when the plan names it again. */
        if (access(path, F_OK) == 0) {
            add_module(archive, path, count++);
            unlink(path);
        }
    }
    close(archive);
    free(plan);
    free(base);
}

/* modules.cpio appears last, so a fill that was interrupted is done again. */
static void fill_cache(const char *package)
{
    static bool downloading;
    run("coreutils", WEFT_WORDS("rm", "-rf", "unpacked"));
    enter("unpacked");
    on_exit(explain_failed_download, &downloading);
    downloading = true;
    char *file = package ? weft_string_copy(package) : download();
    downloading = false;
    run("dpkg", WEFT_WORDS("dpkg-deb", "-x", file, "."));
    char *image = first_match("boot/vmlinuz-*");
    save_image(image);
    save_modules(image + strlen("boot/vmlinuz-"));
    run("coreutils", WEFT_WORDS("mv", "modules.cpio", ".."));
    enter("..");
    run("coreutils", WEFT_WORDS("rm", "-rf", "unpacked"));
    free(image);
    free(file);
}

static char *cache_folder(const char *package)
{
    const char *name = package ? strrchr(package, '/') + 1 : "debian";
    const char *cache = getenv("XDG_CACHE_HOME");
    if (cache && cache[0] == '/') {
        return weft_string_format("%s/weft/rxe-" CACHE_VERSION "/%s", cache, name);
    }
    if (!getenv("HOME")) {
        weft_rxe_fail("nowhere to keep the kernel\nhelp: set HOME or XDG_CACHE_HOME");
    }
    return weft_string_format("%s/.cache/weft/rxe-" CACHE_VERSION "/%s", getenv("HOME"), name);
}

struct weft_rxe_kernel weft_rxe_kernel_open(const char *package)
{
    int origin = open_file(".", O_PATH | O_CLOEXEC);
    char *folder = cache_folder(package);
    enter(folder);
    free(folder);

    int lock = open_file(".", O_RDONLY | O_CLOEXEC);
    flock(lock, LOCK_EX);
    if (access("modules.cpio", F_OK) != 0) {
        fill_cache(package);
    }
    struct weft_rxe_kernel kernel = {open_file("vmlinux", O_RDONLY),
                                     open_file("modules.cpio", O_RDONLY)};
    close(lock);
    if (fchdir(origin) != 0) {
        weft_rxe_fail("cannot return to the current folder: %s", strerror(errno));
    }
    close(origin);
    return kernel;
}
