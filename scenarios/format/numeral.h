/* Numbers as spreadsheets write them in different countries: 1,234.5, 1.234,5 and 1 234,5. */
#ifndef WEFT_NUMERAL_H
#define WEFT_NUMERAL_H

/* What the number at the start of a text shows by itself. At most one of the marks is set. */
struct weft_numeral {
    char decimal_mark; /* A point or comma that can only start decimals, or 0. */
    char unsure;       /* One that could also set off thousands, as in 1,500; or 0. */
    bool has_unit;     /* More text follows the number. */
};

struct weft_numeral weft_numeral_study(const char *text);

/* Turns `decimal_mark`, which may be 0, into a point, and removes what sets off thousands. */
void weft_numeral_simplify(char *text, char decimal_mark);

#endif
