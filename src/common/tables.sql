\echo Use "CREATE EXTENSION batchrecon" to load this file. \quit

