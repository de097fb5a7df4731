/* Says what to change in a YAML file that would not parse. */
#pragma once

#include <yaml.h>

#include "base/error.h"
#include "base/span.h"

/* Gives false. */
bool yaml_explain_mistake(const yaml_parser_t *parser, span text, error *err);
