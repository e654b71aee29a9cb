#include "discrepancy/record.h"
