\echo Use "ALTER EXTENSION batchrecon UPDATE" to load this file. \quit
