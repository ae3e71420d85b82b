"""The job operations over HTTP, in the short form that the tests need."""


class Jobs:
    def __init__(self, http):
        self.http = http

    def enqueue(self, *jobs):
        """Gives the reply's items. A job's function is "f" unless it says otherwise."""
        body = {"jobs": [{"function": "f", **job} for job in jobs]}
        return self.http.call("POST", "/v1/jobs", body)["jobs"]

    def lease(self, **fields):
        return self.http.call("POST", "/v1/jobs/lease", fields)["jobs"]

    def report(self, verdict, job, **fields):
        body = {"jobs": [{"lease": job["lease"], **fields}]}
        return self.http.call("POST", f"/v1/jobs/{verdict}", body)["jobs"][0]

    def bury(self, account, *job_ids, error="it broke", **fields):
        """Makes dead jobs. No other job of their function may be ready."""
        self.enqueue(*[{"account": account, "id": job_id, **fields} for job_id in job_ids])
        leased = self.lease(max_jobs=len(job_ids), functions=[fields.get("function", "f")])
        failures = [{"lease": job["lease"], "permanent": True, "error": error} for job in leased]
        self.http.call("POST", "/v1/jobs/fail", {"jobs": failures})

    def get(self, job_id, account="default"):
        return self.http.call("GET", f"/v1/accounts/{account}/jobs/{job_id}")

    def counts(self, account="default"):
        """Only the states that have jobs."""
        counts = self.http.call("GET", f"/v1/accounts/{account}")["counts"]
        return {state: count for state, count in counts.items() if count}
