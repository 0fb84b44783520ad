/* Tells whether a file, once executed, will load the library that controls it. */
#include <elf.h>
#include <fcntl.h>

#include "sim/hosts/process/parts.h"

enum { INTERPRETER_DEPTH = 4, HEAD_BYTES = 256 };

static const char *elf_obstacle(int file, const Elf64_Ehdr *header)
{
    if (header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_machine != EM_X86_64) {
        return "it is not an x86-64 program";
    }
    Elf64_Phdr segment;
    for (size_t i = 0; i < header->e_phnum; i++) {
        off_t at = (off_t)(header->e_phoff + i * sizeof segment);
        if (pread(file, &segment, sizeof segment, at) != sizeof segment ||
            segment.p_type != PT_INTERP) {
            continue;
        }
        char loader[PATH_MAX] = {0};
        ssize_t length = pread(file, loader, WEFT_MIN(segment.p_filesz, sizeof loader - 1),
                               (off_t)segment.p_offset);
        return length > 0 && strstr(loader, "ld-musl") ? "it does not use the GNU C library" : NULL;
    }
    return "it is statically linked";
}

/* What the kernel will refuse to execute is no obstacle: the exec fails. */
static const char *obstacle_of(const char *path, int depth)
{
    int file = depth <= INTERPRETER_DEPTH ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    if (file < 0) {
        return NULL;
    }
    union {
        Elf64_Ehdr elf;
        char text[HEAD_BYTES + 1];
    } head;
    memset(&head, 0, sizeof head);
    const char *obstacle = NULL;
    if (read(file, head.text, HEAD_BYTES) > 0 && memcmp(head.text, ELFMAG, SELFMAG) == 0) {
        obstacle = elf_obstacle(file, &head.elf);
    } else if (memcmp(head.text, "#!", 2) == 0) {
        char *interpreter = head.text + 2 + strspn(head.text + 2, " \t");
        interpreter[strcspn(interpreter, " \t\n")] = '\0';
        obstacle = obstacle_of(interpreter, depth + 1);
    }
    close(file);
    return obstacle;
}

const char *weft_executable_obstacle(const char *path)
{
    return obstacle_of(path, 0);
}
