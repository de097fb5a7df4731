/* What a command ends with. */
#pragma once

enum { EXIT_OK, EXIT_FAILED, EXIT_USAGE };
