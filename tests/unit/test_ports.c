/* One fleet, with a story on each node. Nodes are alike only where a story gives them one model. */
#include "simulated.h"

#include "fleet/findings/answers.h"
#include "model/nvidia_health.h"

#define STEP 30
#define START 600 /* of the trouble */
#define END 3000

typedef enum {
    WELL,
    SYMBOLS_RISE,
    SYMBOLS_TRICKLE,
    HIGH_FROM_THE_START,
    FULL_FROM_THE_START,
    RESET,
    READS_ZERO_ONCE,
    ONE_BURST,
    FILLS_UP,
    REPLUGGED,
    CONGESTED,
    CONGESTED_THEN_BLINKS,
    CONGESTED_THEN_DOWN,
    SLOW,
    SLOWS_DOWN,
    SLOW_OTHER_CARD,
    TWO_SLOW,
    NEVER_CABLED,
    VIRTUAL_GOES_DOWN,
    GUESTS_PORT_GOES_DOWN,
    EFA_DEAD
} story;

static const struct {
    const char *why;
    story story;
    const char *model, *severity, *says;
} nodes[] = {{.why = "errors rise",
              .story = SYMBOLS_RISE,
              .severity = "warning",
              .says = "symbol_error of mlx5_2/1 rose by 40000"},
             {.why = "under the limit", .story = SYMBOLS_TRICKLE},
             {.why = "old errors", .story = HIGH_FROM_THE_START},
             {.why = "an old full counter", .story = FULL_FROM_THE_START},
             {.why = "a reset", .story = RESET},
             {.why = "a bad reading", .story = READS_ZERO_ONCE},
             {.why = "one burst", .story = ONE_BURST},
             {.why = "it fills up",
              .story = FILLS_UP,
              .severity = "warning",
              .says = "rose by 15, and can count no higher"},
             {.why = "a cable is put back", .story = REPLUGGED},
             {.why = "congestion",
              .story = CONGESTED,
              .severity = "info",
              .says = "loses packets: local_ack_timeout_err of mlx5_2/1"},
             {.why = "a blink is not an outage",
              .story = CONGESTED_THEN_BLINKS,
              .severity = "info",
              .says = "loses packets"},
             {.why = "the graver wins",
              .story = CONGESTED_THEN_DOWN,
              .severity = "critical",
              .says = "is down: mlx5_2/1"},
             {.why = "slow, with no like node",
              .story = SLOW,
              .severity = "info",
              .says = "200 Gb/s, and the 3 like it at 400 Gb/s"},
             {.why = "it slows down",
              .story = SLOWS_DOWN,
              .severity = "warning",
              .says = "runs at 200 Gb/s, down from 400 Gb/s"},
             {.why = "a storage card", .story = SLOW_OTHER_CARD},
             {.why = "a storage pair", .story = TWO_SLOW},
             {.why = "slow by design", .story = SLOW, .model = "design"},
             {.why = "slow by design too", .story = SLOW, .model = "design"},
             {.why = "slow among like nodes",
              .story = SLOW,
              .model = "alike",
              .severity = "warning",
              .says = "and faster on 2 similar nodes, usually at 400 Gb/s"},
             {.why = "its peer", .story = WELL, .model = "alike"},
             {.why = "its other peer", .story = WELL, .model = "alike"},
             {.why = "never cabled", .story = NEVER_CABLED, .model = "alike"},
             {.why = "a pod's virtual function", .story = VIRTUAL_GOES_DOWN},
             {.why = "a guest's port",
              .story = GUESTS_PORT_GOES_DOWN,
              .severity = "critical",
              .says = "is down: mlx5_2/1"},
             {.why = "EFA gave up",
              .story = EFA_DEAD,
              .severity = "critical",
              .says = "stopped answering its driver: mlx5_2/1"}};

static maybe gigabits(double count) {
    return known(count * BYTES_IN_A_GIGABIT);
}

static double symbol_errors(story told, double steps) {
    switch (told) {
    case SYMBOLS_RISE:
        return 500 * steps;
    case SYMBOLS_TRICKLE:
        return floor(0.9 * steps);
    case HIGH_FROM_THE_START:
        return 50000;
    case FULL_FROM_THE_START:
        return 65535;
    case RESET:
        return steps > 0 ? 0 : 50000;
    case READS_ZERO_ONCE:
        return steps == 1 || steps == 20 ? 0 : 50000;
    case ONE_BURST:
        return steps > 0 ? 5000 : 0;
    case REPLUGGED:
        return steps > 2 ? 65535 : 0;
    default:
        return 0;
    }
}

static bool is_down(story told, double steps) {
    return told == NEVER_CABLED || (told == REPLUGGED && steps == 2) ||
           (told == CONGESTED_THEN_BLINKS && steps >= 78) || (told == CONGESTED_THEN_DOWN && steps >= 60) ||
           ((told == VIRTUAL_GOES_DOWN || told == GUESTS_PORT_GOES_DOWN) && steps > 0);
}

static void tell(story told, fabric_port ports[4], double steps) {
    fabric_port *port = &ports[2];
    port->errors[PORT_SYMBOL_ERRORS] = known(symbol_errors(told, steps));
    port->errors[PORT_INTEGRITY_ERRORS] = known(told == FILLS_UP && steps > 0 ? 15 : 0);
    if (told >= CONGESTED && told <= CONGESTED_THEN_DOWN)
        port->errors[PORT_ACK_TIMEOUTS] = known(100 * steps);
    if (told == SLOW || told == SLOW_OTHER_CARD || told == TWO_SLOW || (told == SLOWS_DOWN && steps > 0))
        port->rate_bytes_per_second = gigabits(200);
    if (told == TWO_SLOW)
        ports[3].rate_bytes_per_second = gigabits(200);
    if (told == SLOW_OTHER_CARD)
        port->board = "MT_2";
    if (told == VIRTUAL_GOES_DOWN)
        port->chip = "MT4126";
    for (int i = 0; told == GUESTS_PORT_GOES_DOWN && i < 4; i++)
        ports[i].chip = "MT4126";
    if (told == EFA_DEAD)
        port->unanswered_commands = known(1);
    if (is_down(told, steps)) {
        port->active = known(0);
        port->rate_bytes_per_second = gigabits(10);
    }
}

/* The counters stand still after END. */
static void play_until(simulation *s, long until) {
    while (s->now <= until) {
        begin_step(s);
        arena *a = &s->machines->memory;
        for (int n = 0; n < (int)COUNT_OF(nodes); n++) {
            node_report *node = add_machine(s, n);
            EACH(device, node->devices)
                (*device)->model = text_or(nodes[n].model, nodes[n].why);
            for (int i = 0; i < 4; i++)
                ARRAY_ADD(a, node->ports,
                          ((fabric_port){.name = arena_format(a, "mlx5_%d/1", i),
                                         .board = "MT_1",
                                         .chip = "MT4129",
                                         .active = known(1),
                                         .rate_bytes_per_second = gigabits(400)}));
            tell(nodes[n].story, node->ports.items, fmax(0, fmin((double)s->now, END) - START) / STEP);
            /* Nor is a moment in which NVLink's fabric starts, though it is of the same kind. */
            if (nodes[n].story == CONGESTED_THEN_BLINKS)
                set_all(node, GPU_FABRIC_STATE,
                        s->now == END - 5 * STEP || s->now == END ? FABRIC_IN_PROGRESS : FABRIC_JOINED);
        }
        end_step(s, STEP);
    }
}

static const json_t *finding_of(const json_t *list, story told) {
    AUTO_ARENA arena a = {0};
    size_t n = 0;
    while (nodes[n].story != told)
        n++;
    return item_with(list, "node", arena_format(&a, "n%zu", n));
}

static void a_port_is_blamed_only_for_what_is_new_and_unlike_its_peers(void **state) {
    AUTO(simulation_end) simulation s = {.now = STEP};
    AUTO_ARENA arena a = {0};
    play_until(&s, END);
    AUTO_JSON json_t *ever = recorder_ask(&s.hub, "findings?kind=fabric&state=all");
    for (size_t n = 0; n < COUNT_OF(nodes); n++) {
        const json_t *found = item_with(ever, "node", arena_format(&a, "n%zu", n));
        expect_text(nodes[n].why, text_or(json_get_text(found, "severity"), "none"),
                    text_or(nodes[n].severity, "none"));
        if (found)
            expect_words(nodes[n].why, json_get_text(found, "summary"), nodes[n].says, NULL);
    }

    findings_answer(&s.hub.engine.findings, json_get_text(finding_of(ever, SLOWS_DOWN), "id"),
                    (finding_answer){.kind = ANSWER_REPAIRED, .at = EPOCH + END});
    play_until(&s, END + HOUR - 300);
    AUTO_JSON json_t *soon = recorder_ask(&s.hub, "findings?kind=fabric");
    assert_non_null(finding_of(soon, SYMBOLS_RISE));
    expect_text("what is left of it", json_get_text(finding_of(soon, SLOWS_DOWN), "severity"), "info");
    play_until(&s, END + HOUR + 300);
    AUTO_JSON json_t *later = recorder_ask(&s.hub, "findings?kind=fabric");
    assert_null(finding_of(later, SYMBOLS_RISE));
    assert_non_null(finding_of(later, FILLS_UP));
}

RUN(T(a_port_is_blamed_only_for_what_is_new_and_unlike_its_peers))
