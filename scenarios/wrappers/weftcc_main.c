#include "scenarios/wrappers/compiler.h"

int main(int argc, char **argv)
{
    weft_wrap_compiler(argc, argv, "WEFT_CC", "cc");
}
