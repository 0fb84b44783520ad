/* weft-junit: turns a result file on standard input into JUnit XML on standard output. */
#include <errno.h>
#include <libxml/xmlwriter.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios/format/memory.h"
#include "scenarios/report/json.h"

/* XML 1.0 has no way to write most control characters, U+FFFE or U+FFFF. */
static xmlChar *legal_copy(const char *text)
{
    char *copy = weft_string_copy(text);
    for (char *at = copy; *at; at++) {
        if ((unsigned char)*at < ' ' && !strchr("\t\n\r", *at)) {
            *at = '?';
        } else if (strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0) {
            at[2] = '\xbd';
        }
    }
    return (xmlChar *)copy;
}

WEFT_PRINTF(3, 4)
static void write_text(xmlTextWriterPtr xml, const char *attribute, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = weft_string_vformat(format, arguments);
    va_end(arguments);
    xmlChar *legal = legal_copy(text);
    if (attribute) {
        xmlTextWriterWriteAttribute(xml, (const xmlChar *)attribute, legal);
    } else {
        xmlTextWriterWriteString(xml, legal);
    }
    free(legal);
    free(text);
}

static void open_element(xmlTextWriterPtr xml, const char *name)
{
    xmlTextWriterStartElement(xml, (const xmlChar *)name);
}

static double seconds_of(json_t *entry)
{
    return json_number_value(json_object_get(entry, "wall_time_ns")) / 1e9;
}

/* The element that holds a run's verdict, or NULL for a pass. */
static const char *verdict_element(json_t *run)
{
    return json_object_get(run, "failure")                         ? "failure"
           : json_object_get(run, "error")                         ? "error"
           : strcmp(weft_json_text_at(run, "status"), "skip") == 0 ? "skipped"
                                                                   : NULL;
}

static void write_verdict(xmlTextWriterPtr xml, json_t *run, const char *element)
{
    json_t *failure = json_object_get(run, "failure");
    json_t *details = failure ? failure : run;
    const char *message =
        weft_json_text_at(details, json_object_get(run, "error") ? "error" : "message");
    open_element(xml, element);
    write_text(xml, "message", "%.*s", (int)strcspn(message, "\n"), message);
    if (failure) {
        write_text(xml, "type", "%s", weft_json_text_at(failure, "kind"));
    }
    write_text(xml, NULL, "%s\n", message);
    size_t index;
    json_t *note;
    json_array_foreach(json_object_get(run, "notes"), index, note) {
        write_text(xml, NULL, "note: %s\n", json_is_string(note) ? json_string_value(note) : "");
    }
    if (*weft_json_text_at(details, "replay")) {
        write_text(xml, NULL, "recorded: %s\n", weft_json_text_at(details, "replay"));
    }
    if (*weft_json_text_at(details, "command")) {
        write_text(xml, NULL, "replay: %s\n", weft_json_text_at(details, "command"));
    }
    xmlTextWriterEndElement(xml);
}

/* `entry` is a run, or a sweep in which nothing failed. */
static void write_case(xmlTextWriterPtr xml, json_t *entry)
{
    const char *scenario = weft_json_text_at(entry, "scenario");
    const char *file = weft_json_text_at(entry, "file");
    const char *seed = weft_json_text_at(entry, "seed");
    open_element(xml, "testcase");
    if (!*seed) {
        write_text(xml, "name", "%s (explored)", scenario);
    } else if (strcmp(seed, "0") != 0) {
        write_text(xml, "name", "%s (seed %s)", scenario, seed);
    } else {
        write_text(xml, "name", "%s", scenario);
    }
    write_text(xml, "classname", "%s", *file ? file : scenario);
    write_text(xml, "time", "%.3f", seconds_of(entry));
    if (verdict_element(entry)) {
        write_verdict(xml, entry, verdict_element(entry));
    }
    if (*weft_json_text_at(entry, "output")) {
        open_element(xml, "system-out");
        write_text(xml, NULL, "%s", weft_json_text_at(entry, "output"));
        xmlTextWriterEndElement(xml);
    }
    xmlTextWriterEndElement(xml);
}

static void open_totals(xmlTextWriterPtr xml, const char *name, json_t *cases)
{
    size_t failures = 0, errors = 0, skipped = 0, index;
    double seconds = 0;
    json_t *entry;
    json_array_foreach(cases, index, entry) {
        const char *element = verdict_element(entry);
        failures += element && *element == 'f';
        errors += element && *element == 'e';
        skipped += element && *element == 's';
        seconds += seconds_of(entry);
    }
    open_element(xml, name);
    write_text(xml, "name", "weft");
    write_text(xml, "tests", "%zu", json_array_size(cases));
    write_text(xml, "failures", "%zu", failures);
    write_text(xml, "errors", "%zu", errors);
    write_text(xml, "skipped", "%zu", skipped);
    write_text(xml, "time", "%.3f", seconds);
}

/* A sweep that was not finished, or in which no run had a verdict, is no pass. */
static void mark_if_unproven(json_t *sweep)
{
    bool interrupted = json_is_true(json_object_get(sweep, "interrupted"));
    if (interrupted ||
        json_equal(json_object_get(sweep, "skipped"), json_object_get(sweep, "runs"))) {
        json_object_update_new(
            sweep, json_pack("{ss ss}", "status", "skip", "message",
                             interrupted ? "it was interrupted" : "every run was skipped"));
    }
}

int main(void)
{
    json_t *file = json_loadf(stdin, 0, NULL);
    json_t *cases = json_object_get(file, "runs");
    if (!json_is_array(cases)) {
        fputs("error: weft-junit needs a result file on standard input\n", stderr);
        return EXIT_FAILURE;
    }
    size_t index;
    json_t *entry;
    json_array_foreach(json_object_get(file, "sweeps"), index, entry) {
        if (json_integer_value(json_object_get(entry, "failed")) == 0) {
            mark_if_unproven(entry);
            json_array_append(cases, entry);
        }
    }

    xmlBufferPtr buffer = weft_need(xmlBufferCreate());
    xmlBufferSetAllocationScheme(buffer, XML_BUFFER_ALLOC_DOUBLEIT);
    xmlTextWriterPtr xml = weft_need(xmlNewTextWriterMemory(buffer, 0));
    xmlTextWriterSetIndent(xml, 1);
    xmlTextWriterStartDocument(xml, NULL, "UTF-8", NULL);
    open_totals(xml, "testsuites", cases);
    open_totals(xml, "testsuite", cases);
    json_array_foreach(cases, index, entry) {
        write_case(xml, entry);
    }
    xmlTextWriterEndDocument(xml);
    xmlFreeTextWriter(xml);

    bool written =
        fputs((const char *)xmlBufferContent(buffer), stdout) >= 0 && fflush(stdout) == 0;
    if (!written) {
        fprintf(stderr, "error: cannot write the JUnit file: %s\n", strerror(errno));
    }
    xmlBufferFree(buffer);
    json_decref(file);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
