#include "core/mpi/attribute.h"

#include <string.h>

#include "core/mpi/comm.h"
#include "core/mpi/datatype.h"

struct keyval {
    struct weft_mpi_object object;
    void *state;
    /* One pair is set, and either of it may be NULL. */
    MPI_Comm_copy_attr_function *copy_comm;
    MPI_Comm_delete_attr_function *delete_comm;
    MPI_Type_copy_attr_function *copy_type;
    MPI_Type_delete_attr_function *delete_type;
};

struct weft_mpi_attribute {
    struct weft_mpi_attribute *older;
    const struct keyval *keyval;
    void *value;
};

static const struct weft_mpi_class comm_keys = {"communicator attribute key", "MPI_KEYVAL_INVALID",
                                                MPI_ERR_KEYVAL, NULL};
static const struct weft_mpi_class type_keys = {"datatype attribute key", "MPI_KEYVAL_INVALID",
                                                MPI_ERR_KEYVAL, NULL};

static int number_of(const struct keyval *keyval)
{
    return (int)(uintptr_t)keyval->object.handle;
}

static bool is_builtin(int key)
{
    return key >= MPI_TAG_UB && key <= MPI_LASTUSEDCODE;
}

/* MPI-3.1 section 6.7.2: a freed key lives on while attributes use it, and still names them. */
static struct keyval *find_keyval(struct weft_mpi_call *call, const struct weft_mpi_class *class,
                                  int key)
{
    WEFT_MPI_REQUIRE(call, !is_builtin(key), MPI_ERR_KEYVAL, "a predefined key is read-only");
    call->mpi->callback_depth++;
    struct keyval *keyval = weft_mpi_object_find(call, class, weft_mpi_handle_of(call->mpi, key));
    call->mpi->callback_depth--;
    return keyval;
}

static struct weft_mpi_attribute **find_attribute(struct weft_mpi_labels *labels,
                                                  const struct keyval *keyval)
{
    struct weft_mpi_attribute **link = &labels->newest;
    while (*link && (*link)->keyval != keyval) {
        link = &(*link)->older;
    }
    return link;
}

static void unlink_attribute(struct weft_mpi *mpi, struct weft_mpi_attribute **link)
{
    struct weft_mpi_attribute *attribute = *link;
    *link = attribute->older;
    weft_mpi_release(mpi, attribute->keyval);
    weft_free(mpi->system, attribute);
}

static void add_attribute(struct weft_mpi_call *call, struct weft_mpi_labels *labels,
                          const struct keyval *keyval, void *value)
{
    struct weft_mpi_attribute *attribute = weft_mpi_alloc(call, sizeof *attribute);
    if (attribute) {
        *attribute = (struct weft_mpi_attribute){labels->newest, weft_mpi_retain(keyval), value};
        labels->newest = attribute;
    }
}

/* Does nothing if there is none. An attribute whose callback fails stays. */
static void delete_attribute(struct weft_mpi_call *call, struct weft_mpi_labels *labels,
                             void *owner, const struct keyval *keyval)
{
    const struct weft_mpi_attribute *attribute = *find_attribute(labels, keyval);
    if (!attribute) {
        return;
    }
    int code = MPI_SUCCESS;
    weft_mpi_retain(keyval);
    if (keyval->delete_comm) {
        code = keyval->delete_comm(owner, number_of(keyval), attribute->value, keyval->state);
    } else if (keyval->delete_type) {
        code = keyval->delete_type(owner, number_of(keyval), attribute->value, keyval->state);
    }
    WEFT_MPI_REQUIRE(call, code == MPI_SUCCESS, code, "an attribute's delete callback failed");
    /* The callback may have changed the list. */
    struct weft_mpi_attribute **link = find_attribute(labels, keyval);
    if (code == MPI_SUCCESS && *link) {
        unlink_attribute(call->mpi, link);
    }
    weft_mpi_release(call->mpi, keyval);
}

void weft_mpi_attributes_delete(struct weft_mpi_call *call, struct weft_mpi_labels *labels,
                                void *owner)
{
    while (!call->error && labels->newest) {
        delete_attribute(call, labels, owner, labels->newest->keyval);
    }
}

/* Oldest first, so that the copies keep their order. */
static void copy_attributes(struct weft_mpi_call *call, const struct weft_mpi_attribute *attribute,
                            void *owner, struct weft_mpi_labels *to)
{
    if (attribute->older) {
        copy_attributes(call, attribute->older, owner, to);
    }
    const struct keyval *keyval = attribute->keyval;
    int key = number_of(keyval);
    int code = MPI_SUCCESS;
    int wanted = 0;
    void *copy = NULL;
    if (!call->error && keyval->copy_comm) {
        code = keyval->copy_comm(owner, key, keyval->state, attribute->value, &copy, &wanted);
    } else if (!call->error && keyval->copy_type) {
        code = keyval->copy_type(owner, key, keyval->state, attribute->value, &copy, &wanted);
    }
    WEFT_MPI_REQUIRE(call, code == MPI_SUCCESS, code, "an attribute's copy callback failed");
    if (wanted) {
        add_attribute(call, to, keyval, copy);
    }
}

void weft_mpi_attributes_copy(struct weft_mpi_call *call, const struct weft_mpi_labels *from,
                              void *owner, struct weft_mpi_labels *to, void *new_owner)
{
    if (call->error || !from->newest) {
        return;
    }
    copy_attributes(call, from->newest, owner, to);
    if (call->error) {
        struct weft_mpi_call undoing = {.mpi = call->mpi};
        weft_mpi_attributes_delete(&undoing, to, new_owner);
    }
}

void weft_mpi_labels_release(struct weft_mpi *mpi, struct weft_mpi_labels *labels)
{
    while (labels->newest) {
        unlink_attribute(mpi, &labels->newest);
    }
    weft_free(mpi->system, labels->name);
    labels->name = NULL;
}

static int create_keyval(struct weft_mpi_call *call, const struct weft_mpi_class *class,
                         struct keyval callbacks, int *keyval)
{
    (void)WEFT_MPI_POINTER(call, keyval);
    struct keyval *made = weft_mpi_object_create(call, class, sizeof *made);
    if (made) {
        callbacks.object = made->object;
        *made = callbacks;
        *keyval = number_of(made);
    }
    return weft_mpi_leave(call);
}

static int free_keyval(struct weft_mpi_call *call, const struct weft_mpi_class *class, int *keyval)
{
    if (WEFT_MPI_POINTER(call, keyval)) {
        weft_mpi_drop(call->mpi, find_keyval(call, class, *keyval));
        WEFT_MPI_RESULT(call, keyval, MPI_KEYVAL_INVALID);
    }
    return weft_mpi_leave(call);
}

/* A communicator or a datatype. `labels` may be NULL after an error. */
struct owner {
    void *handle;
    struct weft_mpi_labels *labels;
    const struct weft_mpi_class *keys;
    const char *default_name;
};

static struct owner owner_Comm(struct weft_mpi_call *call, MPI_Comm handle)
{
    const char *name = handle == MPI_COMM_WORLD  ? "MPI_COMM_WORLD"
                       : handle == MPI_COMM_SELF ? "MPI_COMM_SELF"
                                                 : "";
    return (struct owner){handle, &weft_mpi_comm(call, handle)->labels, &comm_keys, name};
}

static struct owner owner_Type(struct weft_mpi_call *call, MPI_Datatype handle)
{
    const struct weft_mpi_type *type = weft_mpi_type(call, handle);
    return (struct owner){handle, weft_mpi_type_labels(call, type), &type_keys,
                          type->name ? type->name : ""};
}

/* Deletes an attribute, and sets it anew if there is a `value`. */
static int replace(struct weft_mpi_call *call, struct owner owner, int key, void *const *value)
{
    const struct keyval *keyval = weft_mpi_retain(find_keyval(call, owner.keys, key));
    if (!call->error) {
        delete_attribute(call, owner.labels, owner.handle, keyval);
    }
    if (value) {
        add_attribute(call, owner.labels, keyval, *value);
    }
    weft_mpi_release(call->mpi, keyval);
    return weft_mpi_leave(call);
}

static int get(struct weft_mpi_call *call, struct owner owner, int key, void **value, int *flag)
{
    (void)(WEFT_MPI_POINTER(call, value) && WEFT_MPI_POINTER(call, flag));
    if (is_builtin(key) && owner.keys == &comm_keys) {
        WEFT_MPI_RESULT(call, value, &call->mpi->builtin_attributes[key]);
        WEFT_MPI_RESULT(call, flag, true);
        return weft_mpi_leave(call);
    }
    const struct keyval *keyval = find_keyval(call, owner.keys, key);
    if (!call->error) {
        const struct weft_mpi_attribute *attribute = *find_attribute(owner.labels, keyval);
        *flag = attribute != NULL;
        if (attribute) {
            *value = attribute->value;
        }
    }
    return weft_mpi_leave(call);
}

static int set_name(struct weft_mpi_call *call, struct owner owner, const char *name)
{
    char *copy =
        WEFT_MPI_POINTER(call, name) ? weft_mpi_calloc(call, MPI_MAX_OBJECT_NAME, 1) : NULL;
    if (copy) {
        /* MPI-3.1 section 6.8: spaces at the end are not part of a name. */
        size_t length = strnlen(name, MPI_MAX_OBJECT_NAME - 1);
        while (length > 0 && name[length - 1] == ' ') {
            length--;
        }
        weft_free(call->mpi->system, owner.labels->name);
        owner.labels->name = memcpy(copy, name, length);
    }
    return weft_mpi_leave(call);
}

static int get_name(struct weft_mpi_call *call, struct owner owner, char *name, int *resultlen)
{
    if (!call->error) {
        weft_mpi_return_text(call, name, resultlen, MPI_MAX_OBJECT_NAME,
                             owner.labels->name ? owner.labels->name : owner.default_name);
    }
    return weft_mpi_leave(call);
}

#define DEFINE_FUNCTIONS(Kind, KIND, kind, handle_type)                                            \
    WEFT_MPI_DEFINE(Kind##_create_keyval, MPI_##Kind##_copy_attr_function *on_copy,                \
                    MPI_##Kind##_delete_attr_function *on_delete, int *keyval, void *state)        \
    {                                                                                              \
        WEFT_MPI_CALL();                                                                           \
        struct keyval model = {                                                                    \
            .state = state, .copy_##kind = on_copy, .delete_##kind = on_delete};                   \
        return create_keyval(call, &kind##_keys, model, keyval);                                   \
    }                                                                                              \
    WEFT_MPI_DEFINE(Kind##_free_keyval, int *keyval)                                               \
    {                                                                                              \
        WEFT_MPI_CALL();                                                                           \
        return free_keyval(call, &kind##_keys, keyval);                                            \
    }                                                                                              \
    WEFT_MPI_DEFINE(Kind##_set_attr, handle_type handle, int key, void *value)                     \
    {                                                                                              \
        WEFT_MPI_CALL();                                                                           \
        return replace(call, owner_##Kind(call, handle), key, &value);                             \
    }                                                                                              \
    WEFT_MPI_DEFINE(Kind##_get_attr, handle_type handle, int key, void *value, int *flag)          \
    {                                                                                              \
        WEFT_MPI_CALL();                                                                           \
        return get(call, owner_##Kind(call, handle), key, value, flag);                            \
    }                                                                                              \
    WEFT_MPI_DEFINE(Kind##_delete_attr, handle_type handle, int key)                               \
    {                                                                                              \
        WEFT_MPI_CALL();                                                                           \
        return replace(call, owner_##Kind(call, handle), key, NULL);                               \
    }                                                                                              \
    WEFT_MPI_DEFINE(Kind##_set_name, handle_type handle, const char *name)                         \
    {                                                                                              \
        WEFT_MPI_CALL();                                                                           \
        return set_name(call, owner_##Kind(call, handle), name);                                   \
    }                                                                                              \
    WEFT_MPI_DEFINE(Kind##_get_name, handle_type handle, char *name, int *resultlen)               \
    {                                                                                              \
        WEFT_MPI_CALL();                                                                           \
        return get_name(call, owner_##Kind(call, handle), name, resultlen);                        \
    }                                                                                              \
    int MPI_##KIND##_NULL_COPY_FN(handle_type handle, int key, void *state, void *in, void *out,   \
                                  int *flag)                                                       \
    {                                                                                              \
        (void)handle, (void)key, (void)state, (void)in, (void)out;                                 \
        *flag = false;                                                                             \
        return MPI_SUCCESS;                                                                        \
    }                                                                                              \
    int MPI_##KIND##_DUP_FN(handle_type handle, int key, void *state, void *in, void *out,         \
                            int *flag)                                                             \
    {                                                                                              \
        (void)handle, (void)key, (void)state;                                                      \
        *(void **)out = in;                                                                        \
        *flag = true;                                                                              \
        return MPI_SUCCESS;                                                                        \
    }                                                                                              \
    int MPI_##KIND##_NULL_DELETE_FN(handle_type handle, int key, void *value, void *state)         \
    {                                                                                              \
        (void)handle, (void)key, (void)value, (void)state;                                         \
        return MPI_SUCCESS;                                                                        \
    }

DEFINE_FUNCTIONS(Comm, COMM, comm, MPI_Comm)
DEFINE_FUNCTIONS(Type, TYPE, type, MPI_Datatype)

WEFT_MPI_SYNONYM(Keyval_create, Comm_create_keyval);
WEFT_MPI_SYNONYM(Keyval_free, Comm_free_keyval);
WEFT_MPI_SYNONYM(Attr_put, Comm_set_attr);
WEFT_MPI_SYNONYM(Attr_get, Comm_get_attr);
WEFT_MPI_SYNONYM(Attr_delete, Comm_delete_attr);
