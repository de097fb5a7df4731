#include "source/ec2.h"

#include <event2/event.h>
#include <math.h>
#include <stdlib.h>

#include "base/address.h"
#include "base/text.h"
#include "base/xml.h"
#include "net/url.h"
#include "source/aws/credentials.h"
#include "source/scrape/discovery.h"

#define MOST_TRIES 6

extern const source_type ec2_source;

static const option options[] = {
    {.name = "ec2-region",
     .kind = OPTION_TEXT,
     .placeholder = "REGION",
     .help = "Scrape the running EC2 instances of this region",
     .repeats = true,
     .names_source = true},
    {.name = "ec2-filter",
     .kind = OPTION_TEXT,
     .placeholder = "NAME=VALUE",
     .help = "Scrape only the instances that match, such as tag:Name=Compute or instance-type=p5.*,p4d.*",
     .repeats = true,
     .takes_pairs = true},
    {.name = "ec2-endpoint",
     .kind = OPTION_TEXT,
     .placeholder = "URL",
     .help = "Use this EC2 API endpoint instead of the region's default"},
    {.name = "ec2-interval",
     .kind = OPTION_DURATION,
     .placeholder = "TIME",
     .help = "Look for instances this often",
     .fallback = "60s"},
    {0}};

typedef struct {
    discovery discovery;
    aws_credentials *credentials;
    http_call *call;
    int tries;

    /* Of the refresh under way. */
    buffer next_page, tag_key;
    json_t *labels; /* of the instance being read, as Prometheus names them */
} finder;

bool ec2_add_target(const scrape_job *job, json_t *config, error *err) {
    AUTO_ARENA arena a = {0};
    const char *region =
                   arena_string(&a, text_or(json_get_text(config, "region"),
                                            text_or(getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION")))),
               *endpoint = json_get_text(config, "endpoint");
    if (!span_only(span_of(region), LETTERS DIGITS "-"))
        return error_set(err, "'%s' is not an AWS region; write one such as us-east-1", text_or(region, ""));
    if (endpoint &&
        !url_tidy(&a, strstr(endpoint, "://") ? endpoint : arena_format(&a, "https://%s", endpoint),
                  &endpoint, err))
        return false;
    json_object_update_new(
        config, json_pack("{ss ss}", "region", region, "endpoint",
                          endpoint ? arena_format(&a, "%s/", endpoint) : aws_endpoint(&a, "ec2", region)));
    return discovery_add_target(job, &ec2_source, region, config, 60, err);
}

static bool read_filters(const settings *s, json_t *filters, error *err) {
    AUTO_ARENA arena a = {0};
    for (const setting *filter = NULL; (filter = settings_next(s, "ec2-filter", filter));) {
        span rest = span_of(filter->text), name, value;
        bool as_aws_has_it = span_drop_prefix(&rest, "Name=") && span_has(rest, ",Values=");
        rest = as_aws_has_it ? rest : span_of(filter->text);
        span_next(&rest, as_aws_has_it ? ',' : '=', &name);
        span_drop_prefix(&rest, "Values=");
        if (!name.size || !rest.size) {
            error_write(err, "'%s' is not a filter; write NAME=VALUE, as in tag:Name=Compute", filter->text);
            if (!settings_note(s, filter, err))
                return false;
            continue;
        }
        json_t *values = NULL, *each;
        size_t i;
        json_array_foreach(filters, i, each)
            values = span_is(name, json_get_text(each, "name")) ? json_object_get(each, "values") : values;
        if (!values)
            json_array_append_new(filters, json_pack("{so so}", "name", json_from_text(arena_text(&a, name)),
                                                     "values", values = json_array()));
        while (span_next(&rest, ',', &value))
            json_array_append_new(values, json_from_text(arena_copy(&a, span_trim(value))));
    }
    return true;
}

static bool list_targets(const settings *s, target_list *list, error *err) {
    AUTO_JSON json_t *filters = json_array();
    AUTO_JOB scrape_job job = {.defaults = scrape_defaults_from(s, list), .config = json_object()};
    const char *dependent = settings_text(s, "ec2-filter") ? "ec2-filter" : "ec2-endpoint";
    if (settings_text(s, dependent) && !settings_text(s, "ec2-region")) {
        error_write(err, "--ec2-filter and --ec2-endpoint need --ec2-region; give it too");
        if (!settings_note_key(s, dependent, err))
            return false;
    }
    if (!read_filters(s, filters, err))
        return false;
    for (const setting *region = NULL; (region = settings_next(s, "ec2-region", region));) {
        AUTO_JSON json_t *config =
            JSON_OBJECT({"region", json_from_text(region->text)},
                        {"endpoint", json_from_text(settings_text(s, "ec2-endpoint"))},
                        {"refresh_interval", json_from_text(settings_text(s, "ec2-interval"))},
                        {"filters", json_incref(filters)});
        if (!ec2_add_target(&job, config, err) && !settings_note(s, region, err))
            return false;
    }
    return true;
}

static void end_refresh(finder *f) {
    buffer_truncate(&f->next_page, 0);
    json_object_clear(f->labels);
    f->tries = 0;
}

static const char *label_of(finder *f, const char *name) {
    arena *a = &f->discovery.found.memory;
    return arena_string(a, json_get_text(f->labels, arena_format(a, "__meta_ec2_%s", name)));
}

static void add_instance(finder *f) {
    discovery *d = &f->discovery;
    const char *ip = label_of(f, "private_ip");
    json_object_set(f->labels, "__meta_ec2_region", json_object_get(d->config, "region"));
    target *added =
        ip && text_equal(label_of(f, "instance_state"), "running")
            ? discovery_add(
                  d, address_format(&d->found.memory, ip, d->job.defaults.port ? d->job.defaults.port : 80),
                  f->labels)
            : NULL;
    if (added)
        added->cloud = (cloud_instance){.id = label_of(f, "instance_id"),
                                        .type = label_of(f, "instance_type"),
                                        .zone = label_of(f, "availability_zone"),
                                        .name = label_of(f, "tag_Name")};
    json_object_clear(f->labels);
}

static void on_element(void *context, span path, span text) {
    static const char *const members[][2] = {{"/instanceId", "instance_id"},
                                             {"/instanceType", "instance_type"},
                                             {"/placement/availabilityZone", "availability_zone"},
                                             {"/privateIpAddress", "private_ip"},
                                             {"/ipAddress", "public_ip"},
                                             {"/privateDnsName", "private_dns_name"},
                                             {"/dnsName", "public_dns_name"},
                                             {"/instanceState/name", "instance_state"},
                                             {"/instanceLifecycle", "instance_lifecycle"},
                                             {"/imageId", "ami"},
                                             {"/architecture", "architecture"},
                                             {"/platform", "platform"},
                                             {"/vpcId", "vpc_id"},
                                             {"/subnetId", "primary_subnet_id"}};
    AUTO_ARENA arena a = {0};
    finder *f = context;
    if (span_is(path, "/DescribeInstancesResponse/nextToken"))
        buffer_add(&f->next_page, text);
    if (!span_drop_prefix(&path, "/DescribeInstancesResponse/reservationSet/item/instancesSet/item"))
        return;
    for (size_t i = 0; i < COUNT_OF(members); i++)
        if (span_is(path, members[i][0]))
            json_set_known(f->labels, arena_format(&a, "__meta_ec2_%s", members[i][1]),
                           json_from_text(arena_text(&a, text)));
    if (span_is(path, "/tagSet/item/key")) {
        buffer_truncate(&f->tag_key, 0);
        for (size_t i = 0; i < text.size; i++)
            buffer_add(&f->tag_key, span_only((span){text.at + i, 1}, LETTERS DIGITS) ? (span){text.at + i, 1}
                                                                                      : span_of("_"));
    }
    if (span_is(path, "/tagSet/item/value"))
        json_set_known(f->labels, arena_format(&a, "__meta_ec2_tag_%s", buffer_text(&f->tag_key)),
                       json_from_text(arena_text(&a, text)));
    if (!path.size)
        add_instance(f);
}

static void on_page(void *context, const http_answer *answer) {
    finder *f = context;
    char code[128];
    bool coded = answer->failure && xml_find(answer->body, "Code", code, sizeof code);
    bool throttled = answer->result.status == 429 || answer->result.status >= 500 ||
                     (coded && (strstr(code, "LimitExceeded") || strstr(code, "Throttl")));
    if (throttled && ++f->tries < MOST_TRIES) {
        clock_arm(f->discovery.timer, ldexp(0.25, f->tries) * (0.5 + clock_jitter() / 2));
        return;
    }
    buffer_truncate(&f->next_page, 0);
    if (answer->failure || !span_has(answer->body, "DescribeInstancesResponse") ||
        !xml_walk(answer->body, on_element, f)) {
        aws_credentials_expire(f->credentials);
        discovery_fail(
            &f->discovery,
            "EC2 did not list instances (%s), so the last list stays in use; check the region, the "
            "endpoint, and that the credentials allow ec2:DescribeInstances",
            coded ? code : text_or(answer->failure, "its answer is incomplete"));
        end_refresh(f);
    } else if (f->next_page.size) {
        f->tries = 0;
        clock_arm(f->discovery.timer, 0);
    } else {
        discovery_succeed(&f->discovery, "no running instance matches; check --ec2-filter and the region");
        end_refresh(f);
    }
}

static void add_filters(arena *a, const json_t *filters, buffer *form) {
    const json_t *filter, *value;
    size_t i, j;
    bool has_state = false;
    json_array_foreach(filters, i, filter) {
        has_state |= text_equal(json_get_text(filter, "name"), "instance-state-name");
        url_add_parameter(form, arena_format(a, "Filter.%zu.Name", i + 1),
                          text_or(json_get_text(filter, "name"), ""));
        json_array_foreach(json_object_get(filter, "values"), j, value)
            url_add_parameter(form, arena_format(a, "Filter.%zu.Value.%zu", i + 1, j + 1),
                              text_or(json_string_value(value), ""));
    }
    if (!has_state)
        buffer_format(form, "&Filter.%zu.Name=instance-state-name&Filter.%zu.Value.1=running", i + 1, i + 1);
}

static void on_credentials(void *context, const char *failure) {
    finder *f = context;
    AUTO_ARENA arena a = {0};
    AUTO_BUFFER buffer form = {0};
    if (failure) {
        discovery_fail(&f->discovery, "%s", failure);
        end_refresh(f);
        return;
    }
    buffer_add_text(&form, "Action=DescribeInstances&Version=2016-11-15&MaxResults=1000");
    add_filters(&a, json_object_get(f->discovery.config, "filters"), &form);
    if (f->next_page.size)
        url_add_parameter(&form, "NextToken", buffer_text(&f->next_page));
    http_question question = {
        .endpoint = {.url = json_get_text(f->discovery.config, "endpoint"), .on_the_internet = true},
        .body = buffer_span(&form),
        .headers = {FORM_TYPE}};
    aws_credentials_sign(f->credentials, &a, "ec2", &question);
    http_call_start(f->discovery.context->http, &question, &f->call, on_page, f);
}

static void on_timer(evutil_socket_t fd, short what, void *context) {
    aws_credentials_get(((finder *)context)->credentials, on_credentials, context);
}

static void *start(source *handle, const source_context *context, const target *t) {
    finder *f = memory_new(sizeof *f);
    discovery_open(&f->discovery, handle, context, t, on_timer);
    const json_t *config = f->discovery.config;
    aws_wishes wishes = {.region = json_get_text(config, "region"),
                         .profile = json_get_text(config, "profile"),
                         .role_arn = json_get_text(config, "role_arn"),
                         .access_key = json_get_text(config, "access_key"),
                         .secret_key = json_get_text(config, "secret_key")};
    f->credentials = aws_credentials_new(context->http, wishes);
    f->labels = json_object();
    return f;
}

static void stop(void *state) {
    finder *f = state;
    http_call_cancel(&f->call);
    aws_credentials_free(f->credentials);
    discovery_close(&f->discovery);
    json_decref(f->labels);
    buffer_free(&f->tag_key);
    buffer_free(&f->next_page);
    free(f);
}

const source_type ec2_source = {.kind = "ec2",
                                .options = options,
                                .spacing_seconds = 0,
                                .list_targets = list_targets,
                                .start = start,
                                .stop = stop,
                                .offers = OFFERS_EC2_TARGETS};
