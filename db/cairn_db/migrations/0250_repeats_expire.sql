-- Old comments may be counted today, so a count's age is that of its last report.
ALTER TABLE rule_repeats ADD reported_on date NOT NULL DEFAULT (now() AT TIME ZONE 'UTC')::date;
