-- A user is paused when the provider no longer vouches for them. Unlike disabling, it ends when it does again.
ALTER TABLE principals ADD paused_at timestamptz, ADD pause_reason text NOT NULL DEFAULT '';

-- For the accounts that there are, the time without a sign-in starts with this upgrade.
ALTER TABLE provider_accounts
  ADD heard_at timestamptz NOT NULL DEFAULT now(),  -- when the provider last vouched for them
  ADD sealed_refresh_token bytea,  -- its key comes from the client's secret, which the database never sees
  ADD asked_at timestamptz NOT NULL DEFAULT now(),
  ADD is_answer_lost boolean NOT NULL DEFAULT false;  -- so the provider may have replaced the token
CREATE INDEX ON provider_accounts (asked_at) WHERE sealed_refresh_token IS NOT NULL;
