-- A bank inside the database, for docs/bank-payouts.md and docs/cards.md. It knows nothing of batchrecon's tables:
-- it takes pain.001 files, answers with pain.002, and writes camt.053 statements of one account, from what it booked.
CREATE SCHEMA mock_bank;

CREATE TABLE mock_bank.transfers (
    message_id     text,
    payment_id     text,
    end_to_end_id  text,
    amount         numeric,
    currency       text,
    iban           text,
    refused_for    text
);

CREATE TABLE mock_bank.entries (
    number    integer GENERATED ALWAYS AS IDENTITY,
    booked_on date DEFAULT batchrecon.clock()::date,
    amount    numeric,  -- a credit is positive
    currency  text,
    code      text[],   -- the family and subfamily of the bank transaction code
    details   xml
);

CREATE FUNCTION mock_bank.document(message text, content xml) RETURNS bytea LANGUAGE sql AS $$
    SELECT convert_to(xmlelement(name "Document", xmlattributes('urn:iso:std:iso:20022:tech:xsd:' || message AS xmlns),
                                 content)::text, 'UTF8')
$$;

CREATE FUNCTION mock_bank.amount(amount numeric, currency text) RETURNS xml LANGUAGE sql AS $$
    SELECT xmlelement(name "Amt", xmlattributes(currency AS "Ccy"), round(abs(amount), 2))
$$;

CREATE FUNCTION mock_bank.signed_amount(amount numeric, currency text) RETURNS xml LANGUAGE sql AS $$
    SELECT xmlconcat(mock_bank.amount(amount, currency),
                     xmlforest(CASE WHEN amount < 0 THEN 'DBIT' ELSE 'CRDT' END AS "CdtDbtInd"))
$$;

-- A pain.002 report, which lists only the transfers that were refused.
CREATE FUNCTION mock_bank.status_report(message text, group_status text) RETURNS bytea LANGUAGE sql AS $$
    SELECT mock_bank.document('pain.002.001.03', xmlelement(name "CstmrPmtStsRpt",
        xmlelement(name "GrpHdr",
            xmlforest(group_status || left(message, 8) AS "MsgId", batchrecon.clock() AS "CreDtTm")),
        xmlelement(name "OrgnlGrpInfAndSts",
            xmlforest(message AS "OrgnlMsgId", 'pain.001.001.03' AS "OrgnlMsgNmId", group_status AS "GrpSts")),
        xmlelement(name "OrgnlPmtInfAndSts", xmlforest(min(payment_id) AS "OrgnlPmtInfId"),
            xmlagg(xmlelement(name "TxInfAndSts",
                xmlforest(end_to_end_id AS "OrgnlEndToEndId", 'RJCT' AS "TxSts"),
                xmlelement(name "StsRsnInf", xmlelement(name "Rsn", xmlforest(refused_for AS "Cd")))))
                FILTER (WHERE refused_for IS NOT NULL))))
      FROM mock_bank.transfers WHERE message_id = message
$$;

-- Takes a pain.001 file. An IBAN with the check digits 00 is wrong (AC01), and one that ends in 99 is closed (AC04).
CREATE FUNCTION mock_bank.submit(file xml) RETURNS bytea LANGUAGE plpgsql AS $$
DECLARE
    message text;
    all_are_good boolean;
BEGIN
    WITH taken AS (
        INSERT INTO mock_bank.transfers
        SELECT t.*, CASE WHEN iban LIKE '__00%' THEN 'AC01' WHEN iban LIKE '%99' THEN 'AC04' END
          FROM xmltable(xmlnamespaces('urn:iso:std:iso:20022:tech:xsd:pain.001.001.03' AS p), '//p:CdtTrfTxInf'
                   PASSING file
                   COLUMNS message_id text PATH '../../p:GrpHdr/p:MsgId', payment_id text PATH '../p:PmtInfId',
                           end_to_end_id text PATH 'p:PmtId/p:EndToEndId', amount numeric PATH 'p:Amt/p:InstdAmt',
                           currency text PATH 'p:Amt/p:InstdAmt/@Ccy', iban text PATH 'p:CdtrAcct/p:Id/p:IBAN') t
        RETURNING *)
    SELECT min(message_id), every(refused_for IS NULL) INTO message, all_are_good FROM taken;
    RETURN mock_bank.status_report(message, CASE WHEN all_are_good THEN 'ACCP' ELSE 'PART' END);
END $$;

-- Books a file's good transfers as one entry.
CREATE PROCEDURE mock_bank.book_batch(message text) LANGUAGE sql AS $$
    INSERT INTO mock_bank.entries (amount, currency, code, details)
    SELECT -sum(amount), currency, '{ICDT, ESCT}',
           xmlelement(name "Btch", xmlforest(message AS "MsgId", payment_id AS "PmtInfId", count(*) AS "NbOfTxs"))
      FROM mock_bank.transfers WHERE message_id = message AND refused_for IS NULL
     GROUP BY payment_id, currency
$$;

-- The payee's bank sends a transfer back, and keeps a charge.
CREATE PROCEDURE mock_bank.bounce(transfer text, reason text, charge numeric) LANGUAGE sql AS $$
    INSERT INTO mock_bank.entries (amount, currency, code, details)
    SELECT amount - charge, currency, '{ICDT, RRTN}', xmlelement(name "TxDtls",
               xmlelement(name "Refs", xmlforest(end_to_end_id AS "EndToEndId")),
               xmlelement(name "AmtDtls", xmlelement(name "InstdAmt", mock_bank.amount(amount, currency))),
               xmlelement(name "Chrgs", mock_bank.amount(charge, currency)),
               xmlelement(name "RtrInf", xmlelement(name "Rsn", xmlforest(reason AS "Cd"))))
      FROM mock_bank.transfers WHERE end_to_end_id = transfer AND refused_for IS NULL
$$;

CREATE PROCEDURE mock_bank.receive(amount numeric, currency text, remittance text) LANGUAGE sql AS $$
    INSERT INTO mock_bank.entries (amount, currency, code, details)
    VALUES (amount, currency, '{RCDT, ESCT}',
            xmlelement(name "TxDtls", xmlelement(name "RmtInf", xmlforest(remittance AS "Ustrd"))))
$$;

-- The account starts with 10,000 euros.
CREATE FUNCTION mock_bank.balance(balance_type text, day date, booked_through date) RETURNS xml LANGUAGE sql AS $$
    SELECT xmlelement(name "Bal", xmlelement(name "Tp", xmlelement(name "CdOrPrtry", xmlforest(balance_type AS "Cd"))),
                      mock_bank.signed_amount(10000 + coalesce(sum(amount), 0), 'EUR'),
                      xmlelement(name "Dt", xmlforest(day AS "Dt")))
      FROM mock_bank.entries WHERE booked_on <= booked_through
$$;

CREATE FUNCTION mock_bank.statement(first_day date, last_day date) RETURNS bytea LANGUAGE sql AS $$
    SELECT mock_bank.document('camt.053.001.02', xmlelement(name "BkToCstmrStmt",
        xmlelement(name "GrpHdr", xmlforest('M' || last_day AS "MsgId", batchrecon.clock() AS "CreDtTm")),
        xmlelement(name "Stmt", xmlforest('S' || last_day AS "Id", batchrecon.clock() AS "CreDtTm"),
            xmlelement(name "Acct", xmlelement(name "Id", xmlforest('DE89370400440532013000' AS "IBAN"))),
            mock_bank.balance('OPBD', first_day, first_day - 1),
            mock_bank.balance('CLBD', last_day, last_day),
            xmlagg(xmlelement(name "Ntry",
                mock_bank.signed_amount(amount, currency), xmlforest('BOOK' AS "Sts"),
                xmlelement(name "BookgDt", xmlforest(booked_on AS "Dt")), xmlforest('E' || number AS "AcctSvcrRef"),
                xmlelement(name "BkTxCd", xmlelement(name "Domn", xmlforest('PMNT' AS "Cd"),
                    xmlelement(name "Fmly", xmlforest(code[1] AS "Cd", code[2] AS "SubFmlyCd")))),
                xmlelement(name "NtryDtls", details)) ORDER BY number))))
      FROM mock_bank.entries WHERE booked_on BETWEEN first_day AND last_day
$$;
