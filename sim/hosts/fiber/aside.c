#include "sim/hosts/fiber/aside.h"

#include "sim/hosts/fiber/fiber.h"

static const struct weft_fiber *borrower;

/* AddressSanitizer would take the borrowed stack for a global variable. */
#if defined(__x86_64__) && !WEFT_ADDRESS_SANITIZER

/* The frame pointer keeps the caller's stack, which is all that an unwinder needs to know. */
void weft_call_on_stack(void *context, void (*work)(void *context), char *top);
__asm__(".pushsection .text\n"
        ".globl weft_call_on_stack\n"
        ".hidden weft_call_on_stack\n"
        ".type weft_call_on_stack, @function\n"
        "weft_call_on_stack:\n"
        "  .cfi_startproc\n"
        "  pushq %rbp\n"
        "  .cfi_def_cfa_offset 16\n"
        "  .cfi_offset %rbp, -16\n"
        "  movq %rsp, %rbp\n"
        "  .cfi_def_cfa_register %rbp\n"
        "  movq %rdx, %rsp\n"
        "  callq *%rsi\n"
        "  leave\n"
        "  .cfi_def_cfa %rsp, 8\n"
        "  ret\n"
        "  .cfi_endproc\n"
        ".size weft_call_on_stack, . - weft_call_on_stack\n"
        ".popsection\n");

/* It lies below the fibers' stacks, since gdb ends a backtrace where addresses fall. */
static alignas(64) char stack[8 << 20];

static void call(void (*work)(void *context), void *context)
{
    weft_call_on_stack(context, work, stack + sizeof stack);
}

#else

static void call(void (*work)(void *context), void *context)
{
    work(context);
}

#endif

void weft_fiber_aside(void (*work)(void *context), void *context)
{
    if (borrower) {
        work(context);
        return;
    }
    borrower = weft_fiber_running;
    call(work, context);
    borrower = NULL;
}

void weft_fiber_aside_forget(const struct weft_fiber *fiber)
{
    borrower = borrower == fiber ? NULL : borrower;
}
