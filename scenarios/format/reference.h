/* What the tables of keys say, for people and for editors. */
#ifndef WEFT_REFERENCE_H
#define WEFT_REFERENCE_H

#include <jansson.h>
#include <stdio.h>

/* Every key and counter, as Markdown. */
void weft_reference_print(FILE *out);

/* A JSON Schema that every valid scenario fits, for the caller to release. */
json_t *weft_reference_schema(void);

#endif
