/* Marks what the shared library exports. All else in it is hidden. */
#pragma once

#define SENNIT_API __attribute__((visibility("default")))
