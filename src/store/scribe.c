#include "store/scribe.h"

#include "store/frame.h"

int64_t scribe_recall(scribe *s, uint64_t hash) {
    const int64_t *pair =
        map_get_in_turn(&s->ids, (span){(const char *)&hash, sizeof hash}, 2 * sizeof *pair);
    return pair ? pair[1] : 0;
}

int64_t scribe_learn(scribe *s, uint64_t hash, maybe id) {
    int64_t *pair = arena_alloc(&s->memory, 2 * sizeof *pair);
    pair[0] = (int64_t)hash;
    map_put(&s->ids, (span){(const char *)pair, sizeof hash}, pair);
    return pair[1] = (int64_t)id.value;
}

void scribe_forget(scribe *s) {
    map_free(&s->ids);
    arena_free(&s->memory);
}

int64_t scribe_series(scribe *s, span name) {
    uint64_t hash = map_hash(name, 0);
    int64_t recalled = scribe_recall(s, hash);
    if (recalled)
        return recalled;
    AUTO_ARENA arena a = {0};
    series_name n = frame_take_name(name);
    static const char *const steps[] = {"SELECT id FROM series INDEXED BY series_by_name WHERE (kind, name, "
                                        "node, detail, gpu_index, instance) = (?, ?, ?, ?, ?, ?)",
                                        "INSERT INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id"};
    maybe id = UNKNOWN;
    for (size_t i = 0; i < COUNT_OF(steps) && !id.known; i++)
        id = db_run(s->db, steps[i], "ttttii", arena_copy(&a, n.kind), arena_copy(&a, n.name),
                    arena_copy(&a, n.node), arena_copy(&a, n.detail), n.index, n.instance);
    return scribe_learn(s, hash, id);
}
