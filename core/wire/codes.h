/* The codes of the built-in types. They travel on the wire, so new ones go at the end. */
#ifndef WEFT_WIRE_CODES_H
#define WEFT_WIRE_CODES_H

enum {
    WEFT_CODE_NONE, /* A typed value without a type. */
    WEFT_CODE_BYTE,
    WEFT_CODE_BOOLEAN,
    WEFT_CODE_INT8,
    WEFT_CODE_INT16,
    WEFT_CODE_INT32,
    WEFT_CODE_INT64,
    WEFT_CODE_UINT8,
    WEFT_CODE_UINT16,
    WEFT_CODE_UINT32,
    WEFT_CODE_UINT64,
    WEFT_CODE_SIZE,
    WEFT_CODE_COUNT,
    WEFT_CODE_STRING,
    WEFT_CODE_BLOB,
    WEFT_CODE_NAME,
    WEFT_CODE_CODE,
    WEFT_CODE_VALUE,
};

#endif
