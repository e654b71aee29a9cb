\set ECHO none
-- Gives a regression test an empty extension and an empty public schema, whatever ran before it.
SET client_min_messages = warning;
DROP SCHEMA IF EXISTS batchrecon, public CASCADE;
CREATE SCHEMA public;
CREATE EXTENSION batchrecon;
RESET ALL;
SET search_path = public, batchrecon;
SET timezone = 'UTC';
SET datestyle = 'ISO, MDY';
SET intervalstyle = 'postgres';
\set SHOW_CONTEXT never
\set ECHO all
