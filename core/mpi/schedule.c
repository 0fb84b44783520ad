#include "core/mpi/schedule.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "core/mpi/algorithms.h"
#include "core/mpi/guard.h"
#include "core/mpi/signature.h"

/* Negative tags are out of the program's reach: one range for collectives, then a tagged one. */
enum { FIRST_TAG = -2, TAG_RANGE = 1 << 29, FIRST_STEPS = 8 };

/* Above its signature, a message carries the error that its sender has met so far, if any. */
enum { ERROR_SHIFT = 32 };

enum step_kind { SEND, RECEIVE, WAIT, COPY, COMBINE, DELIVER };

struct weft_mpi_step {
    enum step_kind kind;
    char *to;
    const char *from;
    size_t bytes;
    union {
        struct {
            int seat;
            uint32_t signature;
            struct weft_request *transfer;
        };
        struct weft_mpi_strides strides;
        struct weft_mpi_data data;
    };
};

struct weft_mpi_room {
    struct weft_mpi_room *next;
    max_align_t bytes[];
};

static bool is_transfer(const struct weft_mpi_step *step)
{
    return step->kind == SEND || step->kind == RECEIVE;
}

/* Whether the program runs while the collective does, and its buffers are to be checked. */
static bool is_watched(const struct weft_mpi_call *call)
{
    return call->nonblocking && call->mpi->referee;
}

static struct weft_mpi_schedule *create(struct weft_mpi_call *call, struct weft_mpi_comm *comm,
                                        int tag)
{
    struct weft_mpi_schedule *schedule =
        weft_mpi_alloc(call, sizeof *schedule + FIRST_STEPS * sizeof *schedule->steps);
    if (schedule) {
        *schedule = (struct weft_mpi_schedule){.call = call,
                                               .comm = comm,
                                               .input = weft_mpi_raw_data(NULL, 0),
                                               .tag = tag,
                                               .step_capacity = FIRST_STEPS,
                                               .steps = (struct weft_mpi_step *)(schedule + 1)};
    }
    return schedule;
}

void weft_mpi_schedule_destroy(struct weft_mpi *mpi, struct weft_mpi_schedule *schedule)
{
    if (schedule->request && schedule->request->pending) {
        TAILQ_REMOVE(&mpi->schedules, schedule, link);
    }
    for (size_t i = 0; i < schedule->step_count; i++) {
        const struct weft_mpi_step *step = &schedule->steps[i];
        if (step->kind == DELIVER) {
            weft_mpi_release(mpi, step->data.type);
        } else if (is_transfer(step) && step->transfer) {
            weft_p2p_release(step->transfer);
        }
    }
    while (schedule->rooms) {
        struct weft_mpi_room *room = schedule->rooms;
        schedule->rooms = room->next;
        weft_free(mpi->system, room);
    }
    if (schedule->step_capacity > FIRST_STEPS) {
        weft_free(mpi->system, schedule->steps);
    }
    weft_mpi_release(mpi, schedule->made);
    weft_mpi_release(mpi, schedule->op);
    weft_mpi_release(mpi, schedule->type);
    weft_free(mpi->system, schedule->message);
    weft_free(mpi->system, schedule);
}

struct weft_mpi_schedule *weft_mpi_schedule_collective(struct weft_mpi_call *call,
                                                       struct weft_mpi_comm *comm,
                                                       struct weft_mpi_terms terms)
{
    struct weft_mpi_schedule *schedule =
        create(call, comm, FIRST_TAG - (int)(comm->collectives % TAG_RANGE));
    if (schedule && weft_mpi_collective_enter(call, comm, terms)) {
        struct weft_mpi_team everyone = weft_mpi_comm_everyone(comm);
        weft_mpi_plan_barrier(schedule, &everyone);
        weft_mpi_plan_wait(schedule);
    }
    return schedule;
}

struct weft_mpi_schedule *weft_mpi_schedule_tagged(struct weft_mpi_call *call,
                                                   struct weft_mpi_comm *comm, int tag)
{
    return call->error ? NULL : create(call, comm, FIRST_TAG - TAG_RANGE - tag);
}

void *weft_mpi_plan_room(struct weft_mpi_schedule *schedule, size_t bytes)
{
    struct weft_mpi_room *room =
        schedule ? weft_mpi_alloc(schedule->call, sizeof *room + bytes) : NULL;
    if (!room) {
        return NULL;
    }
    room->next = schedule->rooms;
    schedule->rooms = room;
    return room->bytes;
}

static bool grow(struct weft_mpi_schedule *schedule)
{
    size_t bytes = schedule->step_count * sizeof *schedule->steps;
    struct weft_mpi_step *steps = weft_mpi_alloc(schedule->call, 2 * bytes);
    if (!steps) {
        return false;
    }
    memcpy(steps, schedule->steps, bytes);
    if (schedule->step_capacity > FIRST_STEPS) {
        weft_free(schedule->call->mpi->system, schedule->steps);
    }
    schedule->steps = steps;
    schedule->step_capacity *= 2;
    return true;
}

static bool add(struct weft_mpi_schedule *schedule, struct weft_mpi_step step)
{
    if (!weft_mpi_planning(schedule) ||
        (schedule->step_count == schedule->step_capacity && !grow(schedule))) {
        return false;
    }
    schedule->steps[schedule->step_count++] = step;
    return true;
}

void weft_mpi_plan_send(struct weft_mpi_schedule *schedule, int seat, const void *from,
                        size_t bytes)
{
    add(schedule, (struct weft_mpi_step){SEND, .from = from, .bytes = bytes, .seat = seat});
}

void weft_mpi_plan_receive(struct weft_mpi_schedule *schedule, int seat, void *to, size_t bytes)
{
    add(schedule, (struct weft_mpi_step){RECEIVE, .to = to, .bytes = bytes, .seat = seat});
}

void weft_mpi_plan_wait(struct weft_mpi_schedule *schedule)
{
    add(schedule, (struct weft_mpi_step){.kind = WAIT});
}

void weft_mpi_plan_copy_runs(struct weft_mpi_schedule *schedule, void *to, const void *from,
                             size_t bytes, struct weft_mpi_strides strides)
{
    add(schedule, (struct weft_mpi_step){COPY, to, from, bytes, .strides = strides});
}

void weft_mpi_plan_copy(struct weft_mpi_schedule *schedule, void *to, const void *from,
                        size_t bytes)
{
    weft_mpi_plan_copy_runs(schedule, to, from, to == from ? 0 : bytes,
                            (struct weft_mpi_strides){.run = bytes});
}

void weft_mpi_plan_combine(struct weft_mpi_schedule *schedule, const void *in, void *inout,
                           size_t bytes)
{
    add(schedule, (struct weft_mpi_step){COMBINE, .to = inout, .from = in, .bytes = bytes});
}

void weft_mpi_plan_delivery(struct weft_mpi_schedule *schedule, struct weft_mpi_data data,
                            const char *from)
{
    if (add(schedule, (struct weft_mpi_step){DELIVER, .from = from, .data = data})) {
        weft_mpi_retain(data.type);
    }
}

static bool can_watch(const struct weft_mpi_schedule *schedule, size_t bytes)
{
    return weft_mpi_planning(schedule) && is_watched(schedule->call) && bytes > 0 &&
           weft_mpi_guard_holds_back(schedule->call->mpi->referee, bytes);
}

void weft_mpi_plan_watch(struct weft_mpi_schedule *schedule, struct weft_mpi_data data)
{
    if (can_watch(schedule, weft_mpi_data_bytes(&data))) {
        weft_mpi_plan_delivery(schedule, data, NULL);
    }
}

const char *weft_mpi_plan_input(struct weft_mpi_schedule *schedule, struct weft_mpi_data data,
                                bool copy)
{
    if (!copy && weft_mpi_data_packed(&data)) {
        return weft_mpi_data_start(&data);
    }
    char *packed = weft_mpi_plan_room(schedule, weft_mpi_data_bytes(&data));
    if (packed) {
        weft_mpi_pack(&data, packed);
    }
    return packed;
}

char *weft_mpi_plan_output(struct weft_mpi_schedule *schedule, struct weft_mpi_data data)
{
    size_t bytes = weft_mpi_data_bytes(&data);
    if (!can_watch(schedule, bytes) && weft_mpi_data_packed(&data)) {
        return weft_mpi_data_start(&data);
    }
    char *packed = weft_mpi_plan_room(schedule, bytes);
    weft_mpi_plan_delivery(schedule, data, packed);
    return packed;
}

static void add_typed(struct weft_mpi_schedule *schedule, struct weft_mpi_step step,
                      struct weft_mpi_data data)
{
    step.bytes = weft_mpi_data_bytes(&data);
    if (weft_mpi_planning(schedule) && step.bytes > 0) {
        step.signature =
            schedule->call->mpi->referee ? weft_mpi_signature(data.type, step.bytes) : 0;
        add(schedule, step);
    }
}

void weft_mpi_plan_send_data(struct weft_mpi_schedule *schedule, int seat,
                             struct weft_mpi_data data, bool copy)
{
    const char *from = weft_mpi_plan_input(schedule, data, copy);
    if (!copy) {
        weft_mpi_plan_watch(schedule, data);
    }
    add_typed(schedule, (struct weft_mpi_step){SEND, .from = from, .seat = seat}, data);
}

void weft_mpi_plan_receive_data(struct weft_mpi_schedule *schedule, int seat,
                                struct weft_mpi_data data)
{
    char *to = weft_mpi_plan_output(schedule, data);
    add_typed(schedule, (struct weft_mpi_step){RECEIVE, .to = to, .seat = seat}, data);
}

/* The schedule carries on, so that the other ranks are not left waiting. */
WEFT_PRINTF(4, 5)
static void note_error(struct weft_mpi *mpi, struct weft_mpi_schedule *schedule, int error,
                       const char *format, ...)
{
    if (schedule->error) {
        return;
    }
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    schedule->error = error;
    schedule->message = weft_duplicate(mpi->system, message, strlen(message));
}

static void note_status(struct weft_mpi *mpi, struct weft_mpi_schedule *schedule,
                        enum weft_status status)
{
    if (status != WEFT_OK) {
        schedule->broken = true;
        note_error(mpi, schedule, MPI_ERR_INTERN, "%s", weft_status_text(status));
    }
}

static void check_arrival(struct weft_mpi *mpi, struct weft_mpi_schedule *schedule,
                          const struct weft_mpi_step *step)
{
    const struct weft_p2p_status *outcome = &step->transfer->status;
    uint32_t sent = (uint32_t)outcome->signature;
    if (!weft_mpi_signatures_match(sent, step->signature)) {
        note_error(mpi, schedule, MPI_ERR_TYPE,
                   "collective mismatch: rank %d sent %s where this rank expects %s",
                   weft_mpi_comm_member(schedule->comm, step->seat), weft_mpi_signature_name(sent),
                   weft_mpi_signature_name(step->signature));
    } else if (outcome->sent_length != step->bytes) {
        note_error(
            mpi, schedule, outcome->sent_length > step->bytes ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT,
            "collective mismatch: rank %d sent %zu bytes where this rank expects %zu",
            weft_mpi_comm_member(schedule->comm, step->seat), outcome->sent_length, step->bytes);
    } else if (WEFT_UNLIKELY(outcome->signature >> ERROR_SHIFT)) {
        note_error(mpi, schedule, (int)(outcome->signature >> ERROR_SHIFT),
                   "the data came through rank %d, where the call failed",
                   weft_mpi_comm_member(schedule->comm, step->seat));
    }
}

/* Whether every transfer that has started has finished. */
static bool collect(struct weft_mpi *mpi, struct weft_mpi_schedule *schedule)
{
    for (; schedule->finished < schedule->started; schedule->finished++) {
        struct weft_mpi_step *step = &schedule->steps[schedule->finished];
        if (!is_transfer(step) || !step->transfer) {
            continue;
        }
        if (WEFT_UNLIKELY(schedule->broken) && step->transfer->active) {
            weft_p2p_cancel(step->transfer);
        }
        if (step->transfer->active) {
            return false;
        }
        enum weft_status status = step->transfer->status.error;
        if (step->kind == RECEIVE && (status == WEFT_OK || status == WEFT_ERR_TRUNCATED)) {
            check_arrival(mpi, schedule, step);
        } else {
            note_status(mpi, schedule, status);
        }
        weft_p2p_release(step->transfer);
        step->transfer = NULL;
    }
    return true;
}

static void start_transfer(struct weft_mpi *mpi, struct weft_mpi_schedule *schedule,
                           struct weft_mpi_step *step)
{
    struct weft_transfer transfer = {.communicator = schedule->comm->communicator,
                                     .rank = step->seat,
                                     .tag = schedule->tag,
                                     .buffer = step->kind == SEND ? (char *)step->from : step->to,
                                     .length = step->bytes,
                                     .signature = (uint64_t)schedule->error << ERROR_SHIFT |
                                                  step->signature};
    struct weft_request *started;
    enum weft_status status = weft_mpi_transfer(mpi, step->kind == SEND, &transfer, &started);
    step->transfer = status == WEFT_OK ? started : NULL;
    note_status(mpi, schedule, status);
}

static void copy_runs(const struct weft_mpi_step *step)
{
    const struct weft_mpi_strides *strides = &step->strides;
    ptrdiff_t index = 0;
    for (size_t done = 0; done < step->bytes; done += strides->run, index++) {
        memmove(step->to + index * strides->to, step->from + index * strides->from,
                WEFT_MIN(strides->run, step->bytes - done));
    }
}

static void take_step(struct weft_mpi *mpi, struct weft_mpi_schedule *schedule,
                      struct weft_mpi_step *step)
{
    switch (step->kind) {
    case SEND:
    case RECEIVE:
        start_transfer(mpi, schedule, step);
        break;
    case COPY:
        copy_runs(step);
        break;
    case COMBINE:
        note_status(mpi, schedule,
                    weft_mpi_op_apply_packed(mpi, schedule->op, schedule->type, step->from,
                                             step->to, step->bytes));
        break;
    case WAIT:
    case DELIVER:
        break;
    }
}

static void finish(struct weft_mpi *mpi, struct weft_mpi_schedule *schedule)
{
    if (schedule->made && !schedule->error) {
        note_status(mpi, schedule, weft_mpi_comm_activate(mpi, schedule->made));
    }
    schedule->request->pending = false;
    TAILQ_REMOVE(&mpi->schedules, schedule, link);
}

static void advance(struct weft_mpi *mpi, struct weft_mpi_schedule *schedule)
{
    for (; schedule->started < schedule->step_count; schedule->started++) {
        struct weft_mpi_step *step = &schedule->steps[schedule->started];
        if (!is_transfer(step) && step->kind != DELIVER && !collect(mpi, schedule)) {
            return;
        }
        if (!schedule->broken) {
            take_step(mpi, schedule, step);
        }
    }
    if (collect(mpi, schedule)) {
        finish(mpi, schedule);
    }
}

void weft_mpi_schedules_advance(struct weft_mpi *mpi)
{
    struct weft_mpi_schedule *schedule;
    struct weft_mpi_schedule *next;
    TAILQ_FOREACH_SAFE(schedule, &mpi->schedules, link, next) {
        advance(mpi, schedule);
    }
}

static void start(struct weft_mpi *mpi, struct weft_mpi_schedule *schedule,
                  struct weft_mpi_request *request)
{
    request->schedule = schedule;
    request->active = true;
    request->pending = true;
    schedule->request = request;
    schedule->call = NULL;
    TAILQ_INSERT_TAIL(&mpi->schedules, schedule, link);
    advance(mpi, schedule);
}

static uint64_t hash_outputs(const struct weft_mpi_schedule *schedule)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < schedule->step_count; i++) {
        if (schedule->steps[i].kind == DELIVER) {
            hash = weft_mpi_guard_hash(&schedule->steps[i].data, hash);
        }
    }
    return hash;
}

void weft_mpi_schedule_run(struct weft_mpi_schedule *schedule, MPI_Request *request)
{
    if (!schedule) {
        return;
    }
    struct weft_mpi_call *call = schedule->call;
    struct weft_mpi *mpi = call->mpi;
    struct weft_mpi_order order = {
        .kind = WEFT_MPI_COLLECTIVE, .comm = schedule->comm, .data = schedule->input};
    struct weft_mpi_request *made = request ? weft_mpi_request_create(call, &order) : NULL;
    if (made) {
        if (mpi->referee) {
            weft_mpi_guard_begin(call, made);
            schedule->checksum = hash_outputs(schedule);
        }
        start(mpi, schedule, made);
        *request = made->object.handle;
        return;
    }
    struct weft_mpi_request own = {.order = order, .place = call->place};
    if (!call->error) {
        start(mpi, schedule, &own);
        weft_mpi_request_await(call, &own);
        weft_mpi_schedule_conclude(call, schedule);
    }
    weft_mpi_schedule_destroy(mpi, schedule);
}

int weft_mpi_schedule_conclude(struct weft_mpi_call *call, const struct weft_mpi_schedule *schedule)
{
    if (schedule->checksum != 0 && schedule->checksum != hash_outputs(schedule)) {
        weft_mpi_guard_changed(call, schedule->request);
    }
    for (size_t i = 0; i < schedule->step_count; i++) {
        const struct weft_mpi_step *step = &schedule->steps[i];
        if (step->kind == DELIVER && step->from) {
            weft_mpi_unpack(&step->data, step->from, weft_mpi_data_bytes(&step->data));
        }
    }
    if (schedule->error) {
        weft_mpi_error(call, schedule->error, "%s",
                       schedule->message ? schedule->message : "the collective failed");
    }
    return schedule->error;
}

int weft_mpi_schedule_awaited_rank(const struct weft_mpi_schedule *schedule)
{
    return weft_mpi_comm_member(schedule->comm, schedule->steps[schedule->finished].seat);
}
