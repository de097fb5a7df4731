#include "cli/unpriced.h"

#include "base/text.h"
#include "base/text_list.h"
#include "model/gpu.h"

static bool has_a_price(const price_list *prices, const char *model) {
    EACH(p, prices->prices)
        if (gpu_model_words(p->model, model) >= 0)
            return true;
    return false;
}

static int by_name(const void *a, const void *b) {
    return text_compare(*(const char *const *)a, *(const char *const *)b);
}

string_array unpriced_models(arena *a, const fleet *f, const price_list *prices) {
    string_array models = {0};
    EACH(node, f->nodes)
        EACH(device, (*node)->devices) {
            const char *model = (*device)->gpu->model;
            if (!text_is_among(models, text_or(model, "*")) && !has_a_price(prices, model))
                ARRAY_ADD(a, models, arena_string(a, text_or(model, "*")));
        }
    ARRAY_SORT(models, by_name);
    return models;
}
