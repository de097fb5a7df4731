#include "simulated.h"

#include "source/topology_text.h"

/* The node's places, or the error. */
static const char *parsed(arena *a, const char *text, topology_origin origin, const char *name) {
    AUTO(topology_free) topology t = {0};
    error err;
    if (!topology_parse(span_of(text), origin, &t, &err))
        return arena_string(a, err.message);
    const topology_node *node = topology_find(&t, name);
    const char *names = "";
    if (!node)
        return "none";
    EACH(place, node->places)
        names = ARENA_JOIN(a, names, *names ? " " : "", place->name);
    return names;
}

static void a_file_is_read_as_people_type_it(void **state) {
    AUTO_ARENA arena a = {0};
    static const struct {
        const char *text, *node, *places;
    } cases[] = {
        {"SwitchName=top Switches=s[1-2]\nSwitchName=s1 Nodes=n[01-04]\nSwitchName=s2 Nodes=n05", "n03",
         "s1 top"},
        {"switchname = s1   NODES = n1, n2 , n3 LinkSpeed = 9 # n4", "n3", "s1"},
        {"SwitchName=s1 Nodes=n1 # n4", "n4", "none"},
        {"SwitchName=\"s1\"\tNodes=“n1,n2”", "n2", "s1"},
        {"SwitchName=s1, Nodes=n1;", "n1", "s1"},
        {"SwitchName=s1 Nodes=n1,\\\n  n2", "n2", "s1"},
        {"SwitchName=s1 Nodes= LinkSpeed=1\nSwitchName=s2 Nodes=n1", "n1", "s2"},
        {"SwitchName=s1 Nodes=N1", "n1.example.org", "s1"},
        {"SwitchName=s1 Nodes=n1.example.org", "n1", "s1"},
        {"SwitchName=s1 Nodes=n1.east\nSwitchName=s2 Nodes=n1.west", "n1", "none"},
        {"SwitchName=s1 Nodes=n1.east", "n1.west", "none"},
        {"SwitchName=s1 Nodes=n1\nSwitchName=a Switches=s1\nSwitchName=b Switches=s1\nSwitchName=top "
         "Switches=a,b",
         "n1", "s1 a b top"},
        {"BlockName=b1 Nodes=n[1-2]\nBlockName=b2 Nodes=n[3-4]\nBlockSizes=2,4", "n3", "b2"},
    };
    EACH_CASE(c, cases)
        expect_text(c->text, parsed(&a, c->text, TOPOLOGY_TYPED, c->node), c->places);
}

static void a_mistake_is_named_with_its_line(void **state) {
    AUTO_ARENA arena a = {0};
    static const struct {
        const char *text, *words;
    } cases[] = {
        {"\n\nSwichName=s1 Nodes=n1", "line 3: 'SwichName' is not a key; did you mean SwitchName?"},
        {"SwitchName=s1\nNodes=n1", "line 2: Nodes= has no SwitchName="},
        {"SwitchName= Nodes=n1", "line 1: SwitchName has no name"},
        {"SwitchName=s1 n1", "line 1: 's1 n1' is not one name"},
        {"s1: n1", "line 1: 's1: n1' has no '='"},
        {"SwitchName=s1 Nodes=n[1-", "line 1: 'n[1-' has a broken range"},
        {"SwitchName=s1 Nodes=n*", "line 1: 'n*' is not a name"},
        {"SwitchName=s1 Nodes=n1\nSwitchName=s1 Nodes=n2", "line 2: s1 is on line 1 already"},
        {"SwitchName=leaf1 Nodes=n1\nSwitchName=top Switches=laef1", "line 2: the switch laef1 has no line"},
        {"SwitchName=a Switches=b\nSwitchName=b Switches=a", "line 2: a is under itself, by way of b"},
        {"SwitchName=s1 Nodes=n[1-999999999]", "limit of 16384 nodes"},
        {"Include more.conf", "line 1: Include is not supported"},
        {"---\n- topology: main", "line 1: this is YAML"},
    };
    EACH_CASE(c, cases)
        expect_words(c->text, parsed(&a, c->text, TOPOLOGY_TYPED, "n1"), c->words, NULL);
    const char *deep = "SwitchName=s0 Nodes=n1\n", *wide = deep;
    for (int i = 1; i <= MAX_PLACES_OF_A_NODE; i++) {
        deep = arena_format(&a, "SwitchName=s%d Switches=s%d\n%s", i, i - 1, deep);
        wide = arena_format(&a, "%sSwitchName=s%d Switches=s0\n", wide, i);
    }
    expect_words("deep", parsed(&a, deep, TOPOLOGY_TYPED, "n1"), "limit of 32 levels", NULL);
    expect_words("wide", parsed(&a, wide, TOPOLOGY_TYPED, "n1"), "line 1: n1 is in more places than", NULL);
}

/* As each plugin's _print_topo_record writes them. */
static void what_slurm_prints_is_read_in_each_release(void **state) {
    AUTO_ARENA arena a = {0};
    static const struct {
        const char *why, *text, *places;
    } cases[] = {
        {"tree",
         "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-4] Switches=s1\nSwitchName=s1 Level=0 LinkSpeed=1 "
         "Nodes=n[1-4]\n",
         "s1 top"},
        {"block, 23.11", "BlockName=b1 BlockIndex=0 Nodes=n[1-2]\n", "b1"},
        {"block, 24.11",
         "BlockName=b1 BlockIndex=0 Nodes=n[1-2] BlockSize=2\nAggregatedBlock=b1,b2 BlockIndex=2 "
         "Nodes=n[1-4] BlockSize=4\n",
         "b1 b1,b2"},
        {"ring, 26.05", "RingName=r1 Nodes=n[1-2] RingSize=2\n", "r1"},
        {"torus, 26.05",
         "TorusName=t1 Dims=2x2x2 Nodes=n[1-8]\n  TorusName=t1 PlacementDims=2x2x1(4) Anchors=2\n", "t1"},
        {"no plugin", "", "none"},
        {"a plugin that we don't know", "MeshName=m1 Nodes=n1\n", "none"},
    };
    EACH_CASE(c, cases)
        expect_text(c->why, parsed(&a, c->text, TOPOLOGY_PRINTED, "n1"), c->places);
}

/* Gives it a leaf under the one spine. */
static node_listing *list_under(simulation *s, int number, const char *leaf) {
    node_listing *listing = add_listing(s, number);
    listing->knows_places = true;
    listing->scheduler = SCHEDULER_SLURM;
    place_labels_add(&s->scheduler->memory, &listing->places, (place_label){.name = leaf});
    place_labels_add(&s->scheduler->memory, &listing->places, (place_label){.name = "spine"});
    return listing;
}

static void expect_places(simulation *s, const char *why, const char *node, const char *places) {
    AUTO_BUFFER buffer found = {0};
    AUTO_JSON json_t *list = recorder_ask(&s->hub, "nodes");
    EACH_JSON(place, json_object_get(item_with(list, "name", node), "places"))
        buffer_format(&found, "%s%s", place_at ? " " : "", json_string_value(place));
    expect_text(why, buffer_text(&found), places);
}

static void a_node_keeps_its_places_until_a_source_says_otherwise(void **state) {
    AUTO(simulation_end) simulation s = {0};
    begin_step(&s);
    add_machine(&s, 1)->devices.items[0]->clique = "c.1";
    list_under(&s, 1, "leaf");
    end_step(&s, 5);
    expect_places(&s, "told", "n1", "c.1 leaf spine");

    recorder_stop(&s.hub);
    recorder_start(&s.hub, (double)s.now);
    begin_step(&s);
    add_listing(&s, 1)->down = true;
    end_step(&s, 5);
    expect_places(&s, "down, after a restart", "n1", "c.1 leaf spine");

    begin_step(&s);
    add_machine(&s, 1);
    list_under(&s, 1, "other");
    end_step(&s, 5);
    expect_places(&s, "moved", "n1", "other spine");
}

static void two_clusters_places_of_one_name_stay_apart(void **state) {
    AUTO(simulation_end) simulation s = {0};
    begin_step(&s);
    list_under(&s, 1, "leaf");
    list_under(&s, 2, "own");
    s.scheduler->nodes.items[0]->cluster = "east";
    s.scheduler->nodes.items[1]->cluster = "west";
    end_step(&s, 5);
    expect_places(&s, "east", "n1", "leaf spine@east");
    expect_places(&s, "west", "n2", "own spine@west");
    AUTO_JSON json_t *answer = recorder_ask(&s.hub, "free?nodes=2");
    expect_words("one job", json_text_at(answer, "together.summary"), "could get only 1 of those nodes",
                 NULL);
}

static void free_takes_the_closest_nodes_that_one_job_could_have(void **state) {
    /* A letter is a node's leaf, and a capital is a node that is down. */
    static const struct {
        const char *why, *leaves, *partitions;
        int wanted;
        const char *nodes, *place;
    } cases[] = {
        {"one leaf has enough", "aAbb", "pppp", 2, "n3 n4", "b"},
        {"the fuller leaf is filled first", "aaabbB", "pppppp", 2, "n4 n5", "b"},
        {"as few leaves as can be", "abbbccd", "ppppppp", 5, "n2 n3 n4 n5 n6", "spine"},
        {"the rest from one leaf", "aaaabcc", "ppppppp", 6, "n1 n2 n3 n4 n6 n7", "spine"},
        {"one partition", "aab", "pqq", 2, "n2 n3", "spine"},
        {"too few in any partition", "aa", "pq", 2, "", NULL},
        {"too few", "aaA", "ppp", 3, "", NULL},
    };
    EACH_CASE(c, cases) {
        AUTO(simulation_end) simulation s = {0};
        AUTO_BUFFER buffer found = {0};
        begin_step(&s);
        arena *a = &s.scheduler->memory;
        for (int i = 0; c->leaves[i]; i++) {
            add_machine(&s, i + 1);
            node_listing *listing = list_under(&s, i + 1, arena_format(a, "%c", c->leaves[i] | ' '));
            listing->down = c->leaves[i] < 'a';
            listing->gpus_given = known(0);
            ARRAY_ADD(a, listing->partitions, arena_format(a, "%c", c->partitions[i]));
        }
        end_step(&s, 5);
        AUTO_JSON json_t *answer = recorder_ask(&s.hub, "free?gpus=2&nodes=%d", c->wanted);
        EACH_JSON(item, json_object_get(answer, "items"))
            buffer_format(&found, "%s%s", item_at ? " " : "", json_get_text(item, "node"));
        expect_text(c->why, buffer_text(&found), c->nodes);
        expect_text(c->why, text_or(json_text_at(answer, "together.place"), "none"),
                    text_or(c->place, "none"));
    }
}

static void a_card_names_the_smallest_place_of_a_job_that_runs_or_is_long_over(void **state) {
    AUTO(simulation_end) simulation s = {0};
    for (int step = 0; step < 12; step++) {
        begin_step(&s);
        for (int number = 1; number <= 4; number++) {
            add_machine(&s, number);
            list_under(&s, number, number <= 3 ? "a" : "b");
        }
        add_job(&s, (planned_job){
                        .number = 1, .first_node = 1, .nodes = 2, .end = 600, .ends_as = WORKLOAD_FAILED});
        add_job(&s, (planned_job){.number = 2, .first_node = 3, .nodes = 2, .end = DAY});
        end_step(&s, 300);
    }
    recorder_stop(&s.hub);
    recorder_start(&s.hub, (double)(s.now += 7L * DAY));
    begin_step(&s);
    for (int number = 1; number <= 4; number++)
        list_under(&s, number, number <= 3 ? "a" : "b");
    add_job(&s, (planned_job){.number = 3, .first_node = 3, .nodes = 2, .start = s.now, .end = s.now + DAY});
    end_step(&s, 5);
    EACH(w, s.hub.engine.fleet.workloads)
        assert_string_not_equal((*w)->record.id, "slurm:1");
    AUTO_JSON json_t *over = recorder_ask(&s.hub, "workloads/slurm:1");
    AUTO_JSON json_t *running = recorder_ask(&s.hub, "workloads/slurm:3");
    expect_text("over", json_get_text(over, "place"), "a");
    expect_near("over", over, "place_nodes", 3);
    expect_text("running", json_get_text(running, "place"), "spine");
    expect_near("running", running, "place_nodes", 4);
}

RUN(T(a_file_is_read_as_people_type_it), T(a_mistake_is_named_with_its_line),
    T(what_slurm_prints_is_read_in_each_release), T(a_node_keeps_its_places_until_a_source_says_otherwise),
    T(two_clusters_places_of_one_name_stay_apart), T(free_takes_the_closest_nodes_that_one_job_could_have),
    T(a_card_names_the_smallest_place_of_a_job_that_runs_or_is_long_over))
