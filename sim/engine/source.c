/* Turns sites into source lines, with elfutils. Declared in site.h. */
#include "sim/engine/site.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "sim/engine/hash.h"

enum { PLACES_MAX = 16, PLACES_SHOWN = 3 };

/* Modules stay open for the life of the process, since what they say never changes. */
struct module {
    char *path;
    Dwfl *session;
    Dwfl_Module *file; /* NULL if it cannot be read. */
    UT_hash_handle hh;
};

static struct module *modules;

/* Only a file's own debugging information is read: elfutils' search would also ask the network. */
static int find_no_separate_file(Dwfl_Module *, void **, const char *, Dwarf_Addr, const char *,
                                 const char *, GElf_Word, char **)
{
    return -1;
}

static Dwfl_Module *open_module(const char *path)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_no_separate_file,
                                             .section_address = dwfl_offline_section_address};
    struct module *module;
    HASH_FIND_STR(modules, path, module);
    if (!module) {
        module = WEFT_NEW(struct module);
        module->path = weft_string_format("%s", path);
        module->session = weft_need(dwfl_begin(&callbacks));
        module->file = dwfl_report_elf(module->session, path, path, -1, 0, true);
        dwfl_report_end(module->session, NULL, NULL);
        HASH_ADD_KEYPTR(hh, modules, module->path, strlen(path), module);
    }
    return module->file;
}

uint64_t weft_module_symbol(const char *module, const char *name)
{
    Dwfl_Module *file = open_module(module);
    for (int i = file ? dwfl_module_getsymtab(file) : 0; i-- > 0;) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *found = dwfl_module_getsym_info(file, i, &symbol, &address, NULL, NULL, NULL);
        if (found && symbol.st_shndx != SHN_UNDEF && strcmp(found, name) == 0) {
            return address;
        }
    }
    return 0;
}

/* From the C++ runtime, which SimGrid brings. */
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

/* Without its parameters. Like the module, it lasts as long as the process. */
static const char *demangle(const char *symbol)
{
    static struct plain_name {
        const char *symbol;
        char *plain;
        UT_hash_handle hh;
    } *names;
    if (!symbol || strncmp(symbol, "_Z", 2) != 0) {
        return symbol;
    }
    struct plain_name *name;
    HASH_FIND_PTR(names, &symbol, name);
    if (!name) {
        name = WEFT_NEW(struct plain_name);
        name->symbol = symbol;
        name->plain = __cxa_demangle(symbol, NULL, NULL, NULL);
        char *parameters = name->plain ? strrchr(name->plain, '(') : NULL;
        if (parameters && parameters > name->plain) {
            *parameters = '\0';
        }
        HASH_ADD_PTR(names, symbol, name);
    }
    return name->plain ? name->plain : symbol;
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
    return value;
}

/* Searches the units themselves, because clang writes no table of their addresses. */
static Dwarf_Die *unit_at(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = NULL;
    do {
        unit = dwfl_module_nextcu(module, unit, bias);
    } while (unit && dwarf_haspc(unit, address - *bias) <= 0);
    return unit;
}

/* The function at a frame and those inlined into it, innermost first. At least one. */
static size_t frame_places(struct weft_frame frame, struct weft_source_place places[PLACES_MAX])
{
    Dwfl_Module *module = open_module(frame.module);
    Dwarf_Addr address = frame.offset - 1; /* Within the call, not after it. */
    Dwarf_Addr bias = 0;
    const char *symbol = module ? demangle(dwfl_module_addrname(module, address)) : NULL;
    Dwarf_Die *unit = module ? unit_at(module, address, &bias) : NULL;
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    places[0] = (struct weft_source_place){.function = symbol};
    Dwarf_Files *files;
    if (!line || dwarf_getsrcfiles(unit, &files, NULL) != 0) {
        return 1;
    }
    places[0].file = dwarf_linesrc(line, NULL, NULL);
    dwarf_lineno(line, &places[0].line);

    Dwarf_Die *innermost = NULL;
    Dwarf_Die *scopes = NULL;
    int depth = dwarf_getscopes(unit, address - bias, &innermost) > 0
                    ? dwarf_getscopes_die(innermost, &scopes)
                    : 0;
    size_t count = 1;
    for (int i = 0; i < depth && count < PLACES_MAX; i++) {
        int tag = dwarf_tag(&scopes[i]);
        if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram) {
            places[count - 1].function = dwarf_diename(&scopes[i]);
        }
        if (tag == DW_TAG_subprogram) {
            break;
        }
        if (tag == DW_TAG_inlined_subroutine) {
            places[count++] = (struct weft_source_place){
                symbol, dwarf_filesrc(files, number_of(&scopes[i], DW_AT_call_file), NULL, NULL),
                (int)number_of(&scopes[i], DW_AT_call_line)};
        }
    }
    free(innermost);
    free(scopes);
    return count;
}

static bool in_system_header(const struct weft_source_place *place)
{
#define MATCHES(pattern) || fnmatch(pattern, place->file, 0) == 0
    return place->file && (false WEFT_SYSTEM_HEADERS(MATCHES));
}

static bool is_users(const struct weft_source_place *place, const char *call)
{
    if (place->file) {
        return !in_system_header(place);
    }
    /* Without optimisation, a header's inline function is a frame with the call's own name. */
    return place->function && strcmp(place->function, call) != 0;
}

size_t weft_site_places(const struct weft_site *site, struct weft_source_place *places,
                        size_t capacity)
{
    size_t count = 0;
    for (size_t frame = 0; frame < site->frame_count; frame++) {
        struct weft_source_place found[PLACES_MAX];
        size_t found_count = frame_places(site->frames[frame], found);
        for (size_t i = 0; i < found_count && count < capacity; i++) {
            if (is_users(&found[i], site->call)) {
                places[count++] = found[i];
            }
            if (found[i].function && strcmp(found[i].function, "main") == 0) {
                return count;
            }
        }
    }
    return count;
}

static char *describe_place(const struct weft_source_place *place)
{
    return place->file ? weft_string_format("%s:%d", basename(place->file), place->line)
                       : weft_string_format("%s", place->function);
}

/* Leaves out the middle of a chain of helpers in one header, so that their user is among the first.
 */
static size_t skip_helpers(struct weft_source_place *places, size_t count)
{
    size_t user = 1;
    const char *file = places[0].file;
    const char *extension = file ? strrchr(file, '.') : NULL;
    while (extension && extension[1] == 'h' && user < count && places[user].file &&
           strcmp(places[user].file, file) == 0) {
        user++;
    }
    if (user < PLACES_SHOWN || user == count || !places[user].file) {
        return count;
    }
    memmove(places + 1, places + user, (count - user) * sizeof *places);
    return 1 + count - user;
}

char *weft_site_describe(const struct weft_site *site)
{
    if (!site) {
        return weft_string_format("an unknown place");
    }
    struct weft_source_place places[2 * PLACES_SHOWN];
    size_t count = weft_site_places(site, places, WEFT_COUNT_OF(places));
    if (count == 0) {
        return site->frame_count == 0
                   ? weft_string_format("%s", site->call)
                   : weft_string_format("%s (%s+%#" PRIx64 ")", site->call,
                                        basename(site->frames[0].module), site->frames[0].offset);
    }
    count = skip_helpers(places, count);
    count = WEFT_MIN(count, (size_t)PLACES_SHOWN);
    char *chain = describe_place(&places[0]);
    for (size_t i = 1; i < count && (places[i].file || !places[0].file); i++) {
        char *caller = describe_place(&places[i]);
        char *longer = weft_string_format("%s, from %s", chain, caller);
        free(caller);
        free(chain);
        chain = longer;
    }
    char *text = weft_string_format("%s (%s%s)", site->call, places[0].file ? "" : "in ", chain);
    free(chain);
    return text;
}

char *weft_frame_describe(struct weft_frame frame)
{
    struct weft_source_place places[PLACES_MAX];
    size_t count = frame_places(frame, places);
    /* Where a library's function was inlined, the program's own line says more. */
    size_t own = 0;
    while (own < count && in_system_header(&places[own])) {
        own++;
    }
    const struct weft_source_place *place = &places[own < count ? own : 0];
    const char *function = place->function ? place->function : "?";
    return place->file
               ? weft_string_format("%s (%s:%d)", function, basename(place->file), place->line)
               : weft_string_format("%s (%s+%#" PRIx64 ")", function, basename(frame.module),
                                    frame.offset);
}
