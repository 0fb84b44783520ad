#include "sim/hosts/fiber/executable.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "sim/engine/memory.h"
#include "sim/hosts/fiber/note.h"

/* A private mapping of the file, so changes reach only the copy. */
struct executable {
    int descriptor;
    Elf *elf;
    char *bytes;
    size_t length;
    size_t loaded_length;
    char *room; /* In the note; NULL if there is none. */
    uintptr_t room_address;
    GElf_Phdr dynamic;
};

static void find_note(struct executable *file, const GElf_Phdr *segment)
{
    Elf_Data *data = elf_getdata_rawchunk(file->elf, (int64_t)segment->p_offset, segment->p_filesz,
                                          segment->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
    GElf_Nhdr note;
    size_t name;
    size_t description;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &description));) {
        if (note.n_type == WEFT_NOTE_PROGRAM && note.n_namesz == sizeof WEFT_NOTE_OWNER &&
            note.n_descsz == WEFT_NOTE_ROOM_BYTES &&
            memcmp((char *)data->d_buf + name, WEFT_NOTE_OWNER, note.n_namesz) == 0) {
            file->room = file->bytes + segment->p_offset + description;
            file->room_address = segment->p_vaddr + description;
        }
    }
}

static struct executable open_executable(const char *path)
{
    struct executable file = {.descriptor = open(path, O_RDONLY | O_CLOEXEC)};
    elf_version(EV_CURRENT);
    file.elf = elf_begin(file.descriptor, ELF_C_READ_MMAP_PRIVATE, NULL);
    file.bytes = elf_rawfile(file.elf, &file.length);
    GElf_Phdr segment;
    for (int i = 0; gelf_getclass(file.elf) == ELFCLASS64 && gelf_getphdr(file.elf, i, &segment);
         i++) {
        if (segment.p_type == PT_NOTE) {
            find_note(&file, &segment);
        } else if (segment.p_type == PT_DYNAMIC) {
            file.dynamic = segment;
        }
        file.loaded_length = WEFT_MAX(file.loaded_length, segment.p_offset + segment.p_filesz);
    }
    return file;
}

static void close_executable(struct executable *file)
{
    elf_end(file->elf);
    if (file->descriptor >= 0) {
        close(file->descriptor);
    }
}

bool weft_executable_has_note(const char *path)
{
    struct executable file = open_executable(path);
    bool found = file.room != NULL;
    close_executable(&file);
    return found;
}

static const char *text_at(const struct executable *file, uintptr_t address)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
            return file->bytes + segment.p_offset + (address - segment.p_vaddr);
        }
    }
    return "";
}

/* The copy has no folder, so $ORIGIN is spelled out. Returns whether the result fits. */
static bool expand_origin(char *room, const char *search_path, const char *path)
{
    char *folder = weft_need(realpath(path, NULL));
    *strrchr(folder, '/') = '\0';
    FILE *out = weft_need(fmemopen(room, WEFT_NOTE_ROOM_BYTES, "w"));
    while (*search_path) {
        size_t token = strncmp(search_path, "$ORIGIN", 7) == 0     ? 7
                       : strncmp(search_path, "${ORIGIN}", 9) == 0 ? 9
                                                                   : 0;
        fprintf(out, "%.*s", token ? -1 : 1, token ? folder : search_path);
        search_path += WEFT_MAX(token, 1);
    }
    free(folder);
    return fclose(out) == 0 && strnlen(room, WEFT_NOTE_ROOM_BYTES) < WEFT_NOTE_ROOM_BYTES - 1;
}

/* Whether it is a sanitizer's library, and this process did not start with it. */
static bool must_come_first(const char *library)
{
    return fnmatch("lib[alt]san.so*", library, 0) == 0 && !dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
}

/* Returns why it cannot be done, or NULL. */
static const char *make_loadable(struct executable *file, const char *path)
{
    if (!file->room || file->loaded_length > file->length) {
        return "the file is damaged or cut short";
    }
    if (elf64_getehdr(file->elf)->e_type != ET_DYN) {
        return "it is not position-independent; link it without -no-pie";
    }
    Elf64_Dyn *entries = (Elf64_Dyn *)(void *)(file->bytes + file->dynamic.p_offset);
    Elf64_Dyn *search_path = NULL;
    uintptr_t strings = 0;
    bool is_program = false;
    for (size_t i = 0; i < file->dynamic.p_filesz / sizeof *entries; i++) {
        if (entries[i].d_tag == DT_FLAGS_1) {
            is_program = entries[i].d_un.d_val & DF_1_PIE;
            entries[i].d_un.d_val &= ~(uint64_t)DF_1_PIE;
        } else if (entries[i].d_tag == DT_RUNPATH || entries[i].d_tag == DT_RPATH) {
            search_path = &entries[i];
        } else if (entries[i].d_tag == DT_STRTAB) {
            strings = entries[i].d_un.d_ptr;
        }
    }
    for (size_t i = 0; i < file->dynamic.p_filesz / sizeof *entries; i++) {
        if (entries[i].d_tag == DT_NEEDED &&
            must_come_first(text_at(file, strings + entries[i].d_un.d_val))) {
            return "AddressSanitizer, LeakSanitizer and ThreadSanitizer cannot join a simulator "
                   "that is running; build it without them";
        }
    }
    const char *folders = search_path ? text_at(file, strings + search_path->d_un.d_val) : "";
    if (strstr(folders, "ORIGIN")) {
        search_path->d_un.d_val = file->room_address - strings;
        if (!expand_origin(file->room, folders, path)) {
            return "its library search path is too long once $ORIGIN is filled in";
        }
    }
    return is_program ? NULL : "it is a library, not a program";
}

int weft_executable_copy(const char *path, uintptr_t *entry, const char **why)
{
    struct executable file = open_executable(path);
    *why = make_loadable(&file, path);
    int copy = *why ? -1 : memfd_create("program", MFD_CLOEXEC);
    if (!*why && write(copy, file.bytes, file.loaded_length) != (ssize_t)file.loaded_length) {
        *why = "it cannot be copied into memory";
        close(copy);
    }
    *entry = *why ? 0 : elf64_getehdr(file.elf)->e_entry;
    close_executable(&file);
    return *why ? -1 : copy;
}
