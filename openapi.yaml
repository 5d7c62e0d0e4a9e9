openapi: 3.1.0
info:
  title: jobsubmit
  version: 0.2.0
  description: |
    Submit a command with its code and environment, and read its status and logs.

    Times are RFC 3339 in UTC. Replies give sizes in bytes and durations in seconds; requests may
    also write "512MiB" and "1h30m", and a number as a string. In a request, null means "not given",
    and an unknown key or query parameter is an error. Clients must tolerate new keys, reasons,
    codes, kinds and event types; only a job's `state` is a closed set.
security:
  - token: []
tags:
  - {name: jobs}
  - {name: packages}
  - {name: datasets}
  - {name: schedules}
  - {name: cluster}
  - {name: tokens}
  - {name: server}
  - {name: ray, description: "Ray's Jobs API, for its own clients. Errors are plain text."}
  - {name: workers, description: "Between workers and servers; not for users."}

paths:
  /jobs:
    post:
      operationId: submit_job
      tags: [jobs]
      summary: Submit a job
      description: The reply comes once the job is committed. Any body but multipart is read as JSON.
      parameters:
        - {name: dry_run, in: query, schema: {type: boolean}, description: Store nothing.}
        - $ref: "#/components/parameters/Wait"
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/JobRequest"}
          multipart/form-data:
            schema:
              type: object
              required: [job]
              properties:
                job: {type: string, description: The spec as JSON.}
                working_dir: {type: string, format: binary, description: An archive.}
      responses:
        "201": {$ref: "#/components/responses/NewJob"}
        "200": {$ref: "#/components/responses/Job"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    get:
      operationId: list_jobs
      tags: [jobs]
      summary: List jobs, newest first
      description: Any number of `metadata.KEY=VALUE` parameters filter by metadata as well.
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - &by_state {name: state, in: query, schema: {type: string}, description: A comma list.}
        - &by_owner {name: owner, in: query, schema: {type: string}}
        - &by_mine {name: mine, in: query, schema: {type: boolean}, description: Only the caller's own.}
        - &by_queue {name: queue, in: query, schema: {type: string}}
        - &by_name {name: name, in: query, schema: {type: string}}
        - &by_search {name: search, in: query, schema: {type: string}, description: "A part of the name, in any letter case."}
        - &by_since {name: since, in: query, schema: {type: string, format: date-time}, description: Submitted then or later.}
        - &by_until {name: until, in: query, schema: {type: string, format: date-time}, description: Submitted before then.}
        - &by_parent {name: parent, in: query, schema: {type: string, format: uuid}}
        - &by_node {name: node, in: query, schema: {type: string}, description: Of the latest attempt.}
        - &by_warning {name: warning, in: query, schema: {type: string}, description: A code that holds.}
        - &by_prefix {name: prefix, in: query, schema: {type: string}, description: Of the id.}
        - &by_trials {name: trials, in: query, schema: {type: boolean}, description: "`false` leaves sweeps' trials out."}
        - &by_index
          name: index
          in: query
          schema: {type: integer, minimum: 0}
          description: With `parent`, that one trial of a sweep, its own or a reused one.
        - name: reused
          in: query
          schema: {type: boolean}
          description: With `sort`, also the trials that the sweep reuses from earlier ones.
        - name: sort
          in: query
          schema: {type: string, pattern: "^(index|-?(result|progress|latest)\\..+)$"}
          description: >-
            With `parent`, a sweep's trials by `index`, `result.KEY`, `progress.KEY`, or `latest.KEY`,
            which is the result's and else the progress's. A `-` puts the greatest first, and KEY may
            be a path with dots. Trials without that key come last, and with `latest` just before them
            those that failed or were cancelled without it in a result.
      responses:
        "200":
          description: A page of jobs.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/JobPage"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/cancel:
    post:
      operationId: cancel_jobs
      tags: [jobs]
      summary: Cancel all live jobs that match, with their descendants
      description: >-
        It takes the filters of `GET /jobs`, `metadata.KEY=VALUE` too. At least one must leave jobs
        out, and none may be empty.
      parameters:
        - {name: dry_run, in: query, schema: {type: boolean}, description: "Cancel nothing, and list them in pages."}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - *by_state
        - *by_owner
        - *by_mine
        - *by_queue
        - *by_name
        - *by_search
        - *by_since
        - *by_until
        - *by_parent
        - *by_node
        - *by_warning
        - *by_prefix
        - *by_trials
        - *by_index
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/CancelRequest"}
      responses:
        "200":
          description: How many were cancelled, or for a dry run a page of jobs.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Cancellation"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/count:
    get:
      operationId: count_jobs
      tags: [jobs]
      summary: Count the jobs of a list, and find the page before one
      description: Any number of `metadata.KEY=VALUE` parameters filter by metadata as well.
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - *by_state
        - *by_owner
        - *by_mine
        - *by_queue
        - *by_name
        - *by_search
        - *by_since
        - *by_until
        - *by_parent
        - *by_node
        - *by_warning
        - *by_prefix
        - *by_trials
        - *by_index
      responses:
        "200":
          description: The count.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/JobCount"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/batch:
    post:
      operationId: submit_batch
      tags: [jobs]
      summary: Submit up to 1,000 jobs, all or none
      description: An entry's `after` and `job:` mounts may name an earlier entry by its `name`.
      parameters:
        - {name: dry_run, in: query, schema: {type: boolean}, description: Store nothing.}
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/BatchRequest"}
      responses:
        "201": &batch
          description: The jobs, in the request's order.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Batch"}
        "200": *batch
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: get_job
      tags: [jobs]
      summary: Show a job, or wait for it
      parameters:
        - $ref: "#/components/parameters/Wait"
        - name: If-None-Match
          in: header
          schema: {type: string}
          description: >-
            An earlier reply's ETag. With `wait`, the reply comes at the next change of state,
            attempt, reason for waiting, warnings, progress or a sweep's counts.
      responses:
        "200": {$ref: "#/components/responses/Job"}
        "304": {description: Nothing has changed.}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patch_job
      tags: [jobs]
      summary: Change a job
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/JobPatch"}
      responses: &job_responses
        "200": {$ref: "#/components/responses/Job"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: delete_job
      tags: [jobs]
      summary: Forget a finished job, with its logs
      responses: &deleted_responses
        "204": {description: It is gone.}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}/cancel:
    parameters: [$ref: "#/components/parameters/Id"]
    post:
      operationId: cancel_job
      tags: [jobs]
      summary: Cancel a job and its descendants; a job that has ended stays as it is
      responses: *job_responses
  /jobs/{id}/hold:
    parameters: [$ref: "#/components/parameters/Id"]
    post:
      operationId: hold_job
      tags: [jobs]
      summary: Keep a queued job from starting
      responses: *job_responses
  /jobs/{id}/release:
    parameters: [$ref: "#/components/parameters/Id"]
    post:
      operationId: release_job
      tags: [jobs]
      summary: Undo a hold
      responses: *job_responses
  /jobs/{id}/requeue:
    parameters: [$ref: "#/components/parameters/Id"]
    post:
      operationId: requeue_job
      tags: [jobs]
      summary: Stop a job's attempt, or a sweep's running trials, and queue them again
      description: It spends no retry. A job that is queued, ending or over gets 409.
      parameters:
        - name: attempt
          in: query
          description: Stop no other attempt than this, which makes the request safe to repeat.
          schema: {type: integer, minimum: 1, maximum: 2147483647}
      responses: *job_responses
  /jobs/{id}/rerun:
    parameters: [$ref: "#/components/parameters/Id"]
    post:
      operationId: rerun_job
      tags: [jobs]
      summary: Make a new job with the same code, lock and secrets, or with a change
      parameters:
        - name: resume
          in: query
          schema: {type: boolean}
          description: Give it the same checkpoint folder too; 409 while a live job has that.
        - name: failed
          in: query
          schema: {type: boolean}
          description: Of a finished sweep, only the trials that did not succeed. It reuses the others.
        - name: downstream
          in: query
          schema: {type: boolean}
          description: Also rerun the jobs that follow it, directly or not; all or none.
        - {name: dry_run, in: query, schema: {type: boolean}, description: Store nothing.}
        - $ref: "#/components/parameters/IdempotencyKey"
      requestBody:
        content:
          application/json:
            schema:
              type: object
              description: >-
                Keys of a JobRequest, which replace the job's. `resources`, `runtime_env`, variables
                and secrets merge key by key, and null clears. A job that anybody but its owner
                changes gets none of its secrets.
              examples: [{resources: {memory: 64GiB}}]
          multipart/form-data:
            schema:
              type: object
              required: [job]
              properties:
                job: {type: string, description: The change as JSON.}
                working_dir: {type: string, format: binary, description: An archive.}
      responses:
        "201": {$ref: "#/components/responses/NewJob"}
        "200": {$ref: "#/components/responses/Job"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}/why:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: explain_job
      tags: [jobs]
      summary: Explain at length why a job waits
      responses:
        "200":
          description: The explanation.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Why"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}/exec:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: exec_in_job
      tags: [jobs]
      summary: Run a command inside a running job, over a WebSocket
      description: >-
        For an admin, or a user's token with the job's owner and account. Any of `rows`, `columns`
        and `term` gives the command a terminal.
      parameters:
        - &stream_rank {name: rank, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - name: command
          in: query
          schema: {type: string}
          description: Its words, as a JSON array. By default a shell.
        - {name: rows, in: query, schema: {type: integer, minimum: 0, maximum: 65535, default: 24}}
        - {name: columns, in: query, schema: {type: integer, minimum: 0, maximum: 65535, default: 80}}
        - {name: term, in: query, schema: {type: string, maxLength: 64, default: xterm}}
      responses: &stream_responses
        "101": {description: "Binary messages, each a byte that names its channel and a payload."}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}/forward:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: forward_to_job
      tags: [jobs]
      summary: Connect to a port of a running job, over a WebSocket
      parameters:
        - *stream_rank
        - {name: port, in: query, schema: {type: integer, minimum: 1, maximum: 65535}}
        - name: idle
          in: query
          schema: {type: boolean}
          description: Connects to nothing, and lasts as long as the job. Only then is `port` optional.
      responses: *stream_responses
  /jobs/{id}/copy:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: copy_from_job
      tags: [jobs]
      summary: Read a file or a folder of a running job, over a WebSocket
      parameters:
        - *stream_rank
        - {name: path, in: query, required: true, schema: {type: string}}
      responses: *stream_responses
  /jobs/{id}/stacks:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: get_stacks
      tags: [jobs]
      summary: Where a job's processes stand, and what they wait for
      description: >-
        A job that runs is asked now, which takes up to 8 seconds. Any other gives the stacks that
        were last taken. If there are none, the answer is 409, with the reason.
      parameters:
        - {name: attempt, in: query, schema: {type: integer, minimum: 1}, description: An earlier one.}
        - name: kept
          in: query
          schema: {type: boolean}
          description: Ask no node. If none are kept, `taken_at` is null.
      responses:
        "200":
          description: The stacks.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Stacks"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}/metrics:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: get_job_metrics
      tags: [jobs]
      summary: A job's curves, or those of a sweep's trials
      description: >-
        What the job has reported or its patterns have matched, and its system/cpu, system/memory,
        system/gpu and system/gpu_memory. A sweep gives a page of `trials`, in the order of their index.
      parameters:
        - name: series
          in: query
          schema: {type: string}
          description: Names with commas between them. One that ends in * stands for all that begin so.
        - name: points
          in: query
          schema: {type: integer, minimum: 1, maximum: 1000000}
          description: >-
            At most so many of each series; thinning keeps the last, the first and spikes. By default
            all that are kept, or 200 of a sweep's trials.
        - name: attempt
          in: query
          schema: {type: integer, minimum: 1}
          description: By default all, where one that repeats steps replaces the earlier points from there on.
        - {name: rank, in: query, schema: {type: integer, minimum: 0}, description: Of a gang; by default 0.}
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: The curves.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Curves"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}/logs:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: get_logs
      tags: [jobs]
      summary: Read or follow a job's output
      description: >-
        The bytes as they were written. Before the first attempt the log is empty. Where part
        was dropped, a plain read marks the gap with a line that gives the cause; a read with
        `offset`, `limit` or `follow` ends at the gap, and the next one's X-Start-Offset jumps.
      parameters:
        - name: stream
          in: query
          schema: {type: string, enum: [stdout, stderr, setup]}
          description: By default, stdout and stderr together.
        - name: attempt
          in: query
          schema: {type: integer, minimum: 1}
          description: By default, the latest.
        - {name: rank, in: query, schema: {type: integer, minimum: 0}}
        - name: offset
          in: query
          schema: {type: integer, minimum: 0}
          description: In the bytes written to the chosen streams, dropped ones included.
        - {name: limit, in: query, schema: {type: integer, minimum: 0}, description: In bytes.}
        - name: tail
          in: query
          schema: {type: integer, minimum: 0}
          description: Start so many lines, and at most 8 MiB, before the end.
        - name: follow
          in: query
          schema: {type: boolean}
          description: >-
            Stream until the attempt's last byte. If there is no attempt within 25 seconds, the
            reply is empty, with X-Attempt 0.
      responses:
        "200":
          description: The log.
          headers:
            X-Attempt: {required: true, schema: {type: integer}}
            X-Start-Offset: {required: true, schema: {type: integer}}
            X-Next-Offset:
              required: true
              schema: {type: integer}
              description: Where to go on. After a follow, add its length to X-Start-Offset instead.
            X-Log-Complete:
              required: true
              schema: {type: boolean}
              description: Nothing will ever follow X-Next-Offset.
          content:
            text/plain:
              schema: {type: string}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}/events:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: list_job_events
      tags: [jobs]
      summary: A job's history, oldest first
      parameters: &paging
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: A page of events.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EventPage"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}/ray/workers:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: list_ray_workers
      tags: [jobs]
      summary: The trials, actors and task workers of a job's Ray, and which of them raised
      description: While the job runs, this is a few seconds behind.
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - {name: attempt, in: query, schema: {type: integer, minimum: 1}, description: An earlier one.}
        - {name: raised, in: query, schema: {type: boolean}, description: Only those with an error.}
      responses:
        "200":
          description: A page of them, in the order in which they were first seen.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/RayWorkerPage"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}/ray/logs:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: get_ray_worker_logs
      tags: [jobs]
      summary: The own output of one trial, actor or task worker of a job's Ray
      description: >-
        The bytes as they were written, with the traceback of each exception. A line that starts
        with `[jobsubmit:` marks a cut or a restart. A name that fits none is a 404, and one that
        fits several a 409; both list names.
      parameters:
        - name: worker
          in: query
          required: true
          schema: {type: string}
          description: Its name, or whole words of that, such as a trial's number or an actor's pid.
        - name: stream
          in: query
          schema: {type: string, enum: [stdout, stderr]}
          description: By default, both. Tracebacks count as stderr.
        - {name: attempt, in: query, schema: {type: integer, minimum: 1}, description: An earlier one.}
      responses:
        "200":
          description: Its output so far.
          content:
            text/plain:
              schema: {type: string}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}/attempts:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: list_attempts
      tags: [jobs]
      summary: A job's attempts, oldest first
      parameters: *paging
      responses:
        "200":
          description: A page of attempts.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AttemptPage"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}/environment:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: get_environment
      tags: [jobs]
      summary: The image and the packages in a job's lock; none before it has one
      responses:
        "200":
          description: The lock.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Environment"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}/checkpoint:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: get_checkpoint
      tags: [jobs]
      summary: The saves of a job's checkpoint, and the nodes that have its folder
      responses:
        "200":
          description: Both lists are empty for a job that has not used the folder.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Checkpoint"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}/outputs:
    parameters: [$ref: "#/components/parameters/Id"]
    get:
      operationId: list_outputs
      tags: [jobs]
      summary: The files that the latest attempt left, by path; a sweep's are under INDEX/
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - &attempt {name: attempt, in: query, schema: {type: integer, minimum: 1}, description: An earlier one.}
      responses:
        "200":
          description: A page of outputs.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OutputPage"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /jobs/{id}/outputs/{path}:
    parameters:
      - $ref: "#/components/parameters/Id"
      - &path {name: path, in: path, required: true, schema: {type: string}, description: May have slashes.}
    get:
      operationId: download_output
      tags: [jobs]
      summary: Download one output, as an attachment that no browser runs
      parameters:
        - *attempt
        - {name: Range, in: header, schema: {type: string}, description: One range of bytes.}
        - {name: If-Range, in: header, schema: {type: string}, description: An earlier ETag.}
      responses:
        "200": &output
          description: The bytes.
          headers:
            ETag: {required: true, schema: {type: string}, description: "Its SHA-256, in quotes."}
            Content-Range: {schema: {type: string}}
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        "206": *output
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /events:
    get:
      operationId: list_events
      tags: [jobs]
      summary: Every visible job's events, oldest first, as a list or as Server-Sent Events
      description: >-
        `cursor`, or `Last-Event-ID`, is an event's id or `now`. Nothing after it is missed; one that
        is past retention gives 410. For `now` a list is empty, and its `next` is the place to go on.
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - {name: Last-Event-ID, in: header, schema: {type: string}}
      responses:
        "200":
          description: A page of events or, if `Accept` asks for it, a stream without end.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EventPage"}
            text/event-stream:
              schema: {type: string}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /packages:
    post:
      operationId: upload_package
      tags: [packages]
      summary: Upload an archive or a wheel
      description: zip, tar, or tar compressed with gzip, zstd, xz or bzip2, told by its content.
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        "201":
          description: The package.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Package"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /packages/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    head:
      operationId: check_package
      tags: [packages]
      summary: Whether the caller has uploaded a package; if so, it is kept as if uploaded now
      responses:
        "200": {description: It is there.}
        4XX: {description: It is not.}
        5XX: {description: The server cannot tell.}
    get:
      operationId: download_package
      tags: [packages]
      summary: Download a package
      responses:
        "200":
          description: The bytes as they were uploaded; of a tree, a tar under zstd.
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /trees:
    post:
      operationId: begin_tree
      tags: [packages]
      summary: Send a tree's manifest, and learn which of its segments to send
      description: docs/trees.md has the format. It may be repeated, to go on with an upload.
      parameters:
        - name: use
          in: query
          description: Refuses now a tree that is too large to be code, dataset, outputs or checkpoint.
          schema: {type: string}
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
          application/zstd:
            schema: {type: string, format: binary}
      responses:
        "200":
          description: The tree. It is finished if nothing is missing.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Tree"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /trees/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: get_manifest
      tags: [packages]
      summary: A finished tree's manifest
      responses:
        "200":
          description: The manifest; under zstd if Accept names that.
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
            application/zstd:
              schema: {type: string, format: binary}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /trees/{id}/segments:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: upload_segments
      tags: [packages]
      summary: Send segments, each as one zstd frame or zlib stream, up to 16 MiB in all
      requestBody:
        required: true
        content:
          application/zlib:
            schema: {type: string, format: binary}
          application/zstd:
            schema: {type: string, format: binary}
      responses:
        "204": {description: They are stored.}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    get:
      operationId: download_segments
      tags: [packages]
      summary: Segments of a finished tree, each as one zstd frame
      parameters:
        - {name: first, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - {name: count, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 1}}
      responses:
        "200":
          description: The frames, in order; or their plain bytes, if Accept names only that type.
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
            application/zstd:
              schema: {type: string, format: binary}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /trees/{id}/finish:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: finish_tree
      tags: [packages]
      summary: Make a tree usable, once all its segments have been sent
      responses:
        "200":
          description: The tree.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Tree"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /nodes:
    get:
      operationId: list_nodes
      tags: [cluster]
      summary: List nodes, by name
      parameters: *paging
      responses:
        "200":
          description: A page of nodes.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/NodePage"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /nodes/{name}:
    parameters: [$ref: "#/components/parameters/Name"]
    get:
      operationId: get_node
      tags: [cluster]
      summary: Show a node
      responses: &node_responses
        "200":
          description: The node.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Node"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: delete_node
      tags: [cluster]
      summary: Forget an offline node; attempts that are still on it are lost at once
      responses: *deleted_responses
  /nodes/{name}/drain:
    parameters: [$ref: "#/components/parameters/Name"]
    post:
      operationId: drain_node
      tags: [cluster]
      summary: Give a node, or one of its GPUs, no new work; its jobs go on, or are requeued
      parameters:
        - &gpu_index
          name: gpu
          in: query
          description: The `index` of one GPU. Without it, the whole node.
          schema: {type: integer, minimum: 0, maximum: 65535}
        - name: requeue
          in: query
          description: Also stop the jobs that are there, and queue them again.
          schema: {type: boolean}
      responses: *node_responses
  /nodes/{name}/resume:
    parameters: [$ref: "#/components/parameters/Name"]
    post:
      operationId: resume_node
      tags: [cluster]
      summary: Undo a drain; for the whole node, those of its GPUs too
      parameters: [*gpu_index]
      responses: *node_responses
  /cluster:
    get:
      operationId: get_cluster
      tags: [cluster]
      summary: Capacity, use, queued demand, hung jobs and problems
      responses:
        "200":
          description: The cluster.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Cluster"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /cluster/history:
    get:
      operationId: get_cluster_history
      tags: [cluster]
      summary: Use and queue depth over time
      parameters:
        - name: last
          in: query
          schema: {type: string, default: 1h}
          description: A duration from 10s to 7d.
      responses:
        "200":
          description: Samples taken every ten seconds, averaged over steps; oldest first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ClusterHistory"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /usage:
    get:
      operationId: get_usage
      tags: [cluster]
      summary: Who reserved and used how much CPU and GPU time; a user sees only their own
      description: Running jobs count. Of a run that crosses since or until, only its part does.
      parameters:
        - {name: since, in: query, schema: {type: string, format: date-time}}
        - {name: until, in: query, schema: {type: string, format: date-time}}
        - {name: by, in: query, schema: {type: string, enum: [owner, queue, share_key], default: owner}}
      responses:
        "200":
          description: All the groups, the one with most GPU time first.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/UsageReport"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: get_metrics
      tags: [server]
      summary: Metrics for Prometheus
      responses:
        "200":
          description: In the text format.
          content:
            text/plain:
              schema: {type: string}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /queues:
    get:
      operationId: list_queues
      tags: [cluster]
      summary: List queues, by name
      parameters: *paging
      responses:
        "200":
          description: A page of queues.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/QueuePage"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /queues/{name}:
    parameters: [$ref: "#/components/parameters/Name"]
    get:
      operationId: get_queue
      tags: [cluster]
      summary: Show a queue
      responses: &queue_responses
        "200":
          description: The queue.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Queue"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    put:
      operationId: put_queue
      tags: [cluster]
      summary: Make a queue, or replace all of its settings
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/QueueRequest"}
      responses: *queue_responses
    delete:
      operationId: delete_queue
      tags: [cluster]
      summary: Remove a queue that has no unfinished jobs
      responses: *deleted_responses

  /datasets:
    get:
      operationId: list_datasets
      tags: [datasets]
      summary: List your datasets and the shared ones, oldest first
      parameters: *paging
      responses:
        "200":
          description: A page of datasets, each at its latest version.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/DatasetPage"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /datasets/{name}:
    parameters: [$ref: "#/components/parameters/Name"]
    get:
      operationId: get_dataset
      tags: [datasets]
      summary: Show a dataset, with its versions
      parameters:
        - &dataset_owner
          {name: owner, in: query, schema: {type: string}, description: "By default, the caller."}
        - name: version
          in: query
          schema: {type: integer, minimum: 1}
          description: By default, the latest.
      responses:
        "200": &dataset_response
          description: The dataset.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Dataset"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    put:
      operationId: put_dataset
      tags: [datasets]
      summary: Add a version, or change whether it is shared
      description: The tree of the latest version makes no new one. The status is 201 if one was made.
      parameters: [*dataset_owner]
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/DatasetRequest"}
      responses:
        "200": *dataset_response
        "201": *dataset_response
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: delete_dataset
      tags: [datasets]
      summary: Delete a dataset; jobs that have been submitted with it still get it
      parameters:
        - *dataset_owner
        - name: version
          in: query
          schema: {type: integer, minimum: 1}
          description: Only this one.
      responses: *deleted_responses

  /schedules:
    get:
      operationId: list_schedules
      tags: [schedules]
      summary: List the schedules that you may see, oldest first
      parameters: *paging
      responses:
        "200":
          description: A page of schedules, each with its last tick.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/SchedulePage"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /schedules/{name}:
    parameters: [$ref: "#/components/parameters/Name"]
    get:
      operationId: get_schedule
      tags: [schedules]
      summary: Show a schedule, with its last 20 ticks
      parameters: [*dataset_owner]
      responses: &schedule_responses
        "200": &schedule_response
          description: The schedule.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Schedule"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    put:
      operationId: put_schedule
      tags: [schedules]
      summary: Make or replace a schedule of your own
      description: It has this token's role and account, and pauses when the token ends.
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ScheduleRequest"}
      responses:
        "200": *schedule_response
        "201": *schedule_response
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: delete_schedule
      tags: [schedules]
      summary: Delete a schedule; the jobs that it has submitted go on
      parameters: [*dataset_owner]
      responses: *deleted_responses
  /schedules/{name}/pause:
    parameters: [$ref: "#/components/parameters/Name"]
    post:
      operationId: pause_schedule
      tags: [schedules]
      summary: Keep a schedule from firing
      parameters: [*dataset_owner]
      responses: *schedule_responses
  /schedules/{name}/resume:
    parameters: [$ref: "#/components/parameters/Name"]
    post:
      operationId: resume_schedule
      tags: [schedules]
      summary: Let a schedule fire again, from its next tick on
      description: If its token has ended, only its owner can, whose token it then has.
      parameters: [*dataset_owner]
      responses: *schedule_responses
  /schedules/{name}/run:
    parameters: [$ref: "#/components/parameters/Name"]
    post:
      operationId: run_schedule
      tags: [schedules]
      summary: Submit a schedule's jobs now
      parameters:
        - *dataset_owner
        - $ref: "#/components/parameters/IdempotencyKey"
      responses:
        "201": *batch
        "200": *batch
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /whoami:
    get:
      operationId: get_caller
      tags: [tokens]
      summary: Whose token this is, and its role
      responses:
        "200":
          description: The caller.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Caller"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /tokens:
    post:
      operationId: create_token
      tags: [tokens]
      summary: Make a token, which is shown only in this reply
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TokenRequest"}
      responses:
        "201":
          description: The token.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Token"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
    get:
      operationId: list_tokens
      tags: [tokens]
      summary: List tokens, oldest first
      parameters: *paging
      responses:
        "200":
          description: A page of tokens.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/TokenPage"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /tokens/{id}:
    parameters: [$ref: "#/components/parameters/Id"]
    delete:
      operationId: revoke_token
      tags: [tokens]
      summary: Revoke a token; once this is answered, no server accepts it
      description: The jobs that it submitted go on, but their own tokens can start no others.
      responses: *deleted_responses
  /audit:
    get:
      operationId: list_audit
      tags: [tokens]
      summary: List the changes to tokens, queues, nodes, datasets and schedules, newest first
      parameters:
        - $ref: "#/components/parameters/Limit"
        - $ref: "#/components/parameters/Cursor"
        - {name: by, in: query, schema: {type: string}, description: The owner of the token that made the change.}
        - {name: kind, in: query, schema: {type: string, enum: [token, queue, node, dataset, schedule]}}
        - {name: subject, in: query, schema: {type: string}, description: "A name, a token's id, or the OWNER/NAME of a dataset or schedule."}
        - {name: since, in: query, schema: {type: string, format: date-time}}
        - {name: until, in: query, schema: {type: string, format: date-time}}
      responses:
        "200":
          description: A page of changes.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/AuditPage"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  /healthz:
    get:
      operationId: check_health
      tags: [server]
      summary: Whether this server is alive
      security: []
      responses: &status_responses
        "200":
          description: It is.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Status"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: check_readiness
      tags: [server]
      summary: Whether this server's database takes writes
      security: []
      responses: *status_responses
  /version:
    get:
      operationId: get_version
      tags: [server]
      summary: Versions and limits
      security: []
      responses:
        "200":
          description: This server's.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Version"}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /openapi.yaml:
    get:
      operationId: get_openapi
      tags: [server]
      summary: This document
      security: []
      responses:
        "200":
          description: As YAML.
          content:
            application/yaml:
              schema: {type: object}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /:
    get:
      operationId: get_dashboard
      tags: [server]
      summary: The dashboard
      security: []
      responses:
        "200":
          description: Its page.
          content:
            text/html:
              schema: {type: string}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /web/{name}:
    parameters: [$ref: "#/components/parameters/Name"]
    get:
      operationId: get_dashboard_file
      tags: [server]
      summary: A file that the dashboard loads; their names change between releases
      security: []
      responses:
        "200":
          description: The file.
          content:
            text/javascript:
              schema: {type: string}
            text/css:
              schema: {type: string}
            image/svg+xml:
              schema: {type: string}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}

  # Their messages are in docs/worker-protocol.md.
  /api/version:
    get:
      operationId: ray_get_version
      tags: [ray]
      summary: The version of Ray's API
      responses:
        "200":
          description: The versions.
          content:
            application/json:
              schema:
                type: object
                properties:
                  version: {type: string}
                  ray_version: {type: string}
                  ray_commit: {type: string}
                  session_name: {type: string}
        4XX: {$ref: "#/components/responses/RayError"}
        5XX: {$ref: "#/components/responses/RayError"}
  /api/gcs_healthz:
    get:
      operationId: ray_get_health
      tags: [ray]
      summary: Whether the database answers
      security: []
      responses:
        "200":
          description: The word "success".
          content:
            text/plain:
              schema: {type: string}
        4XX: {$ref: "#/components/responses/RayError"}
        5XX: {$ref: "#/components/responses/RayError"}
  /api/packages/gcs/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    get:
      operationId: ray_check_package
      tags: [ray]
      summary: Whether the caller has uploaded a package under that name
      responses:
        "200": {description: It is there.}
        4XX: {$ref: "#/components/responses/RayError"}
        5XX: {$ref: "#/components/responses/RayError"}
    put:
      operationId: ray_upload_package
      tags: [ray]
      summary: Upload a package under a name
      requestBody:
        required: true
        content:
          application/octet-stream:
            schema: {type: string, format: binary}
      responses:
        "200": {description: It is stored.}
        4XX: {$ref: "#/components/responses/RayError"}
        5XX: {$ref: "#/components/responses/RayError"}
  /api/jobs/:
    post:
      operationId: ray_submit_job
      tags: [ray]
      summary: Submit a job; a submission id that is taken gives 500, as in Ray
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RaySubmission"}
      responses:
        "200":
          description: Its submission id, twice.
          content:
            application/json:
              schema:
                type: object
                properties:
                  job_id: {type: string}
                  submission_id: {type: string}
        4XX: {$ref: "#/components/responses/RayError"}
        5XX: {$ref: "#/components/responses/RayError"}
    get:
      operationId: ray_list_jobs
      tags: [ray]
      summary: Every job that was submitted through this API
      responses:
        "200":
          description: The jobs, oldest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/RayJob"}}
        4XX: {$ref: "#/components/responses/RayError"}
        5XX: {$ref: "#/components/responses/RayError"}
  /api/jobs:
    post:
      operationId: ray_submit_job_without_slash
      tags: [ray]
      summary: The same as POST /api/jobs/
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RaySubmission"}
      responses:
        "200":
          description: Its submission id, twice.
          content:
            application/json:
              schema:
                type: object
                properties:
                  job_id: {type: string}
                  submission_id: {type: string}
        4XX: {$ref: "#/components/responses/RayError"}
        5XX: {$ref: "#/components/responses/RayError"}
    get:
      operationId: ray_list_jobs_without_slash
      tags: [ray]
      summary: The same as GET /api/jobs/
      responses:
        "200":
          description: The jobs, oldest first.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/RayJob"}}
        4XX: {$ref: "#/components/responses/RayError"}
        5XX: {$ref: "#/components/responses/RayError"}
  /api/jobs/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: ray_get_job
      tags: [ray]
      summary: A job, by its submission id or by ours
      responses:
        "200":
          description: The job.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/RayJob"}
        4XX: {$ref: "#/components/responses/RayError"}
        5XX: {$ref: "#/components/responses/RayError"}
    delete:
      operationId: ray_delete_job
      tags: [ray]
      summary: Forget a job; one that has not ended gives 500, as in Ray
      responses:
        "200":
          description: It is gone.
          content:
            application/json:
              schema:
                type: object
                properties:
                  deleted: {type: boolean}
        4XX: {$ref: "#/components/responses/RayError"}
        5XX: {$ref: "#/components/responses/RayError"}
  /api/jobs/{id}/stop:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    post:
      operationId: ray_stop_job
      tags: [ray]
      summary: Cancel a job
      responses:
        "200":
          description: Whether it had not yet ended.
          content:
            application/json:
              schema:
                type: object
                properties:
                  stopped: {type: boolean}
        4XX: {$ref: "#/components/responses/RayError"}
        5XX: {$ref: "#/components/responses/RayError"}
  /api/jobs/{id}/logs:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: ray_get_logs
      tags: [ray]
      summary: A job's output so far
      responses:
        "200":
          description: The output.
          content:
            application/json:
              schema:
                type: object
                properties:
                  logs: {type: string}
        4XX: {$ref: "#/components/responses/RayError"}
        5XX: {$ref: "#/components/responses/RayError"}
  /api/jobs/{id}/logs/tail:
    parameters:
      - {name: id, in: path, required: true, schema: {type: string}}
    get:
      operationId: ray_tail_logs
      tags: [ray]
      summary: Follow a job's output over a WebSocket
      responses:
        "101": {description: "Text messages, and a close with code 1000 once the job has ended."}
        4XX: {$ref: "#/components/responses/RayError"}
        5XX: {$ref: "#/components/responses/RayError"}

  /worker/join:
    post:
      operationId: worker_join
      tags: [workers]
      responses: &worker_responses
        "200":
          description: A message of the worker protocol.
          content:
            application/json:
              schema: {type: object}
        4XX: {$ref: "#/components/responses/Problem"}
        5XX: {$ref: "#/components/responses/Problem"}
  /worker/poll:
    post: {operationId: worker_poll, tags: [workers], responses: *worker_responses}
  /worker/report:
    post: {operationId: worker_report, tags: [workers], responses: *worker_responses}
  /worker/logs:
    post: {operationId: worker_logs, tags: [workers], responses: *worker_responses}
  /worker/leave:
    post: {operationId: worker_leave, tags: [workers], responses: *worker_responses}
  /worker/checkpoints:
    post: {operationId: worker_checkpoints, tags: [workers], responses: *worker_responses}
  /worker/streams/{id}:
    parameters: [&stream_id {name: id, in: path, required: true, schema: {type: integer}}]
    get: {operationId: worker_stream, tags: [workers], responses: *stream_responses}
  /server/streams/{id}:
    parameters: [*stream_id]
    get: {operationId: server_stream, tags: [workers], responses: *stream_responses}
  /worker/restore:
    post: {operationId: worker_restore, tags: [workers], responses: *worker_responses}
  /worker/restored:
    post: {operationId: worker_restored, tags: [workers], responses: *worker_responses}
  /worker/save:
    post: {operationId: worker_save, tags: [workers], responses: *worker_responses}
  /worker/lock:
    post: {operationId: worker_lock, tags: [workers], responses: *worker_responses}
  /worker/ray-logs:
    post: {operationId: worker_ray_logs, tags: [workers], responses: *worker_responses}
  /worker/outputs:
    post: {operationId: worker_outputs, tags: [workers], responses: *worker_responses}
  /worker/outputs/{path}:
    parameters: [*path]
    put: {operationId: worker_output, tags: [workers], responses: *worker_responses}

webhooks:
  event:
    post:
      operationId: receive_event
      summary: An event of a job whose spec has a `webhook`, signed as Standard Webhooks specifies
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/WebhookEvent"}
      responses:
        2XX: {description: "It is delivered. After any other answer, it comes again."}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string, format: uuid}}
    Name: {name: name, in: path, required: true, schema: {type: string}}
    Limit:
      {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    Cursor: {name: cursor, in: query, schema: {type: string}, description: The last page's `next`.}
    Wait:
      name: wait
      in: query
      schema: {type: string}
      description: A duration. The reply comes when the job is done or the time is up.
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      schema: {type: string, minLength: 1, maxLength: 255}
      description: >-
        The same request with the same key gives 200 and the first one's job; a different request
        gives 422. A key belongs to its owner, and lasts as long as the job.

  responses:
    Job:
      description: The job.
      headers:
        ETag: {required: true, schema: {type: string}}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Job"}
    NewJob:
      description: The new job.
      headers:
        Location: {required: true, schema: {type: string}}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Job"}
    Problem:
      description: An error, as RFC 9457 has it.
      headers:
        Retry-After: {schema: {type: integer}, description: With 429 and 503.}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    RayError:
      description: What went wrong, in a sentence.
      content:
        text/plain:
          schema: {type: string}

  schemas:
    Problem:
      type: object
      required: [status, title, code, detail]
      properties:
        status: {type: integer}
        title: {type: string}
        code: {type: string, description: "Stable, for programs."}
        detail: {type: string, description: "What is wrong, and what to do."}
        field: {type: string, description: "The input at fault, such as resources.gpus."}

    Source:
      type: object
      description: The commit that the working dir came from, as the sender says.
      required: [commit]
      additionalProperties: false
      properties:
        commit: {type: string, pattern: "^[0-9a-f]{4,64}$"}
        branch: {type: string}
        dirty: {type: boolean, description: Whether the folder had changes or untracked files. Missing if that is unknown.}
        describe: {type: string, description: "From `git describe --tags --always`, for a build that takes its version from tags."}
    Quantity:
      type: [number, string, "null"]
      description: A number, a size ("4GiB"), a duration ("1h30m"), or "none" to clear a limit.
    Texts: {type: object, additionalProperties: {type: string}}
    Scalars: {type: object, additionalProperties: {type: [string, number, boolean, "null"]}}
    Numbers: {type: object, additionalProperties: {type: number}}
    Words: {type: array, items: {type: string}}
    Entrypoint:
      description: A string runs in bash, else sh; an array is executed as it is.
      oneOf: [{type: string, minLength: 1}, {type: array, minItems: 1, items: {type: string}}]
    NodeSelector:
      type: object
      description: 'For each label: a value, a list (any of), or {"not": either}.'

    JobRequest:
      type: object
      description: docs/job-spec.md gives every key's meaning, default and limits.
      examples:
        - {entrypoint: echo hello}
        - entrypoint: [python, train.py]
          resources: {gpus: 1, memory: 8GiB}
          runtime_env: {pip: [torch], env_vars: {LR: 0.1}}
          time_limit: 2h
      required: [entrypoint]
      additionalProperties: false
      properties:
        entrypoint: {$ref: "#/components/schemas/Entrypoint"}
        name: {type: [string, "null"]}
        resources: {$ref: "#/components/schemas/ResourcesRequest"}
        node_selector: {$ref: "#/components/schemas/NodeSelector"}
        runtime_env: {$ref: "#/components/schemas/RuntimeEnv"}
        secrets: {$ref: "#/components/schemas/Scalars"}
        queue: {type: string}
        priority: {type: integer}
        share_key: {type: [string, "null"]}
        time_limit: {$ref: "#/components/schemas/Quantity"}
        queue_timeout: {$ref: "#/components/schemas/Quantity"}
        stop_grace: {$ref: "#/components/schemas/Quantity"}
        warn_signal:
          description: Sent ahead of the time limit. As a string, "USR1@90s".
          oneOf:
            - type: string
            - type: object
              required: [signal]
              properties:
                signal: {type: string}
                before: {$ref: "#/components/schemas/Quantity"}
        debug_hold: {$ref: "#/components/schemas/Quantity"}
        metrics:
          type: object
          additionalProperties: {type: string}
          description: >-
            PCRE2 patterns by name, each with one group. Every match in the job's output is a point
            of that series. One named `step` gives the others' points their step.
        preemptible:
          type: boolean
          description: It may be stopped for a more urgent job, and queued again. By default as its queue says.
        retries: {type: integer, minimum: 0}
        node_loss_retries: {type: integer, minimum: 0}
        source: {$ref: "#/components/schemas/Source"}
        resume_from: {type: string, description: The id of a job whose checkpoint it gets a copy of.}
        checkpoint_interval: {$ref: "#/components/schemas/Quantity"}
        start_at: {type: string, description: "RFC 3339, with its zone. It does not start before then."}
        stall_after: {$ref: "#/components/schemas/Quantity"}
        on_hang: {type: string, enum: [warn, fail, retry]}
        on_unschedulable: {type: string, enum: [warn, fail]}
        keep: {$ref: "#/components/schemas/Quantity"}
        metadata: {$ref: "#/components/schemas/Scalars"}
        outputs: {$ref: "#/components/schemas/Words"}
        after:
          type: array
          items: {oneOf: [{type: string, format: uuid}, $ref: "#/components/schemas/Dependency"]}
        sandbox: {type: boolean, description: "A job with an image always has one."}
        mounts: {$ref: "#/components/schemas/Mounts"}
        datasets: {$ref: "#/components/schemas/MountedDatasets"}
        sweep: {$ref: "#/components/schemas/Sweep"}
        nodes: {type: integer, minimum: 1, maximum: 4096}
        launcher: {type: string, enum: [ray, mpi]}
        webhook: {$ref: "#/components/schemas/Webhook"}
    BatchRequest:
      type: object
      required: [jobs]
      additionalProperties: false
      properties:
        jobs:
          {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/JobRequest"}}
    Dependency:
      type: object
      required: [job]
      additionalProperties: false
      properties:
        job: {type: string, format: uuid}
        "on": {type: string, enum: [success, failure, any]}
    CancelRequest:
      type: object
      additionalProperties: false
      properties:
        ids:
          type: array
          maxItems: 1000
          items: {type: string, format: uuid}
          description: A further filter; only these jobs, as a dry run has listed them.
    Cancellation:
      type: object
      properties:
        cancelled:
          type: integer
          description: Without their trials and descendants, and those that were being cancelled already.
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}, description: Only of a dry run.}
        next: {type: [string, "null"], description: Only of a dry run.}
    Sweep:
      type: object
      description: One of `grid`, `list` and `count`, for at most 100,000 trials.
      additionalProperties: false
      properties:
        grid:
          type: object
          additionalProperties: {type: array, minItems: 1, items: {type: [string, number, boolean]}}
        list: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Scalars"}}
        count: {type: integer, minimum: 1, maximum: 100000}
        parallel: {type: [integer, "null"], minimum: 1}
        max_failures:
          type: [integer, string, "null"]
          description: So many trials, or `any`, may fail or be cancelled, and the sweep still succeeds.
    Webhook:
      type: object
      required: [url]
      additionalProperties: false
      properties:
        url: {type: string}
        secret: {type: string, description: Never in a reply.}
        events: {$ref: "#/components/schemas/Words"}
    ResourcesRequest:
      type: object
      additionalProperties: false
      properties:
        cpus: {$ref: "#/components/schemas/Quantity"}
        gpus: {$ref: "#/components/schemas/Quantity"}
        memory: {$ref: "#/components/schemas/Quantity"}
        enforce_memory: {type: boolean}
        gpu_model: {type: [string, "null"]}
        gpu_memory: {$ref: "#/components/schemas/Quantity"}
        custom: {type: object, additionalProperties: {$ref: "#/components/schemas/Quantity"}}
    RuntimeEnv:
      type: object
      additionalProperties: false
      properties:
        working_dir: {type: string, description: "A package's id, or an archive's https URL."}
        image: {type: string, description: "[HOST[:PORT]/]PATH[:TAG][@sha256:HEX], in a registry."}
        subdir: {type: string}
        py_modules: {$ref: "#/components/schemas/Words"}
        pip:
          description: Requirement lines, or the path of a requirements file.
          oneOf: [{type: array, items: {type: string}}, {type: string}]
        pip_options: {$ref: "#/components/schemas/Words"}
        conda:
          description: An environment file's content or path, or an environment on the node.
          oneOf: [{type: object}, {type: string}]
        project: {type: string}
        script: {type: string, description: "A script whose inline metadata is the environment."}
        extras: {$ref: "#/components/schemas/Words"}
        groups: {$ref: "#/components/schemas/Words"}
        build_after: {$ref: "#/components/schemas/Words"}
        python: {type: string}
        requires_python: {type: string}
        system_packages: {type: boolean}
        env_vars: {$ref: "#/components/schemas/Scalars"}
        expand_env_vars: {type: boolean}
        build_vars: {$ref: "#/components/schemas/Words"}
        setup_timeout: {$ref: "#/components/schemas/Quantity"}
        refresh: {type: boolean}
    JobPatch:
      type: object
      additionalProperties: false
      properties:
        resources: {$ref: "#/components/schemas/ResourcesRequest"}
        node_selector: {$ref: "#/components/schemas/NodeSelector"}
        priority: {type: integer}
        preemptible: {type: boolean}
        queue: {type: string}
        time_limit: {$ref: "#/components/schemas/Quantity"}
        start_at: {type: string, description: 'RFC 3339, with its zone, or "none".'}
        stall_after: {$ref: "#/components/schemas/Quantity"}
        on_hang: {type: string, enum: [warn, fail, retry]}
        keep: {$ref: "#/components/schemas/Quantity"}

    Resources:
      type: object
      required: [cpus, gpus, memory, custom]
      properties:
        cpus: {type: number}
        gpus: {type: number}
        memory: {type: [integer, "null"]}
        enforce_memory: {type: boolean}
        gpu_model: {type: [string, "null"]}
        gpu_memory: {type: [integer, "null"]}
        custom: {$ref: "#/components/schemas/Numbers"}
    JobSpec:
      type: object
      description: As accepted, with defaults, without secrets, and with *** for URLs' passwords.
      required: [entrypoint, name, resources, node_selector, runtime_env, queue, priority,
                 share_key, time_limit, queue_timeout, stop_grace, retries, node_loss_retries,
                 on_unschedulable, keep, metadata, outputs, after, sweep, nodes, launcher]
      properties:
        entrypoint: {$ref: "#/components/schemas/Entrypoint"}
        name: {type: [string, "null"]}
        resources: {$ref: "#/components/schemas/Resources"}
        node_selector: {$ref: "#/components/schemas/NodeSelector"}
        runtime_env: {$ref: "#/components/schemas/RuntimeEnv"}
        queue: {type: string}
        priority: {type: integer}
        share_key: {type: [string, "null"]}
        time_limit: {type: [number, "null"]}
        queue_timeout: {type: [number, "null"]}
        stop_grace: {type: number}
        warn_signal: {type: object, properties: {signal: {type: string}, before: {type: number}}}
        debug_hold: {type: number}
        metrics: {type: object, additionalProperties: {type: string}}
        preemptible: {type: boolean, description: False where it is left out.}
        retries: {type: integer}
        node_loss_retries: {type: integer}
        source: {$ref: "#/components/schemas/Source"}
        resume_from: {type: string}
        checkpoint_interval: {type: [number, string]}
        start_at: {type: [string, "null"], format: date-time}
        stall_after: {type: [number, string]}
        on_hang: {type: string}
        on_unschedulable: {type: string}
        keep: {type: [number, string, "null"]}
        metadata: {$ref: "#/components/schemas/Texts"}
        outputs: {$ref: "#/components/schemas/Words"}
        after: {type: array, items: {$ref: "#/components/schemas/Dependency"}}
        sandbox: {type: boolean, description: Only where it was asked for.}
        mounts: {$ref: "#/components/schemas/Mounts"}
        datasets: {$ref: "#/components/schemas/MountedDatasets"}
        sweep: {oneOf: [$ref: "#/components/schemas/Sweep", {type: "null"}]}
        nodes: {type: integer}
        launcher: {type: [string, "null"]}
        webhook: {oneOf: [$ref: "#/components/schemas/Webhook", {type: "null"}]}
    JobState:
      type: string
      enum: [queued, preparing, running, stopping, succeeded, failed, cancelled]
    Waiting:
      type: object
      required: [reason, message, since, position, estimated_start, blockers]
      properties:
        reason:
          type: string
          description: docs/scheduling.md explains them.
          examples: [held, not_yet, dependency, backoff, nodes_unavailable, infeasible, deadlock,
                     held_by_parent, quota, resources, priority, preempting, scheduling]
        message: {type: string}
        since: {type: string, format: date-time}
        position: {type: [integer, "null"], description: "From 1; null beyond 1,000."}
        estimated_start: {type: [string, "null"], format: date-time}
        blockers: {type: array, maxItems: 10, items: {type: string, format: uuid}}
    Warning:
      type: object
      required: [code, message, hint, since]
      properties:
        code:
          type: string
          examples: [nodes_unavailable, infeasible, deadlock, held_by_parent, stalled, no_progress,
                     starved_inside, slow_setup, node_unreachable, ranks_isolated, service_stuck,
                     long_wait, oversubscribed, idle_gpu, log_truncated, outputs_missing,
                     ranks_worked_alone, checkpoint_missing, checkpoint_unsaved]
        message: {type: string}
        hint: {type: [string, "null"]}
        since: {type: string, format: date-time}
    Failure:
      type: object
      required: [kind, message, hint, log_tail, rank]
      properties:
        kind:
          type: string
          examples: [exit, signal, out_of_memory, time_limit, hang, node_lost, network, setup, launch,
                     queue_timeout, deadlock, dependency, trials, storage, preempted, requeued]
        message: {type: string}
        hint: {type: [string, "null"]}
        log_tail: {type: [string, "null"]}
        rank: {type: [integer, "null"]}
        not_needed:
          type: boolean
          description: >-
            Only for a pipeline's step, with the kind dependency. True if it waited for the
            failure of a job that succeeded, or for one that was not needed itself.
    Usage:
      type: object
      required: [cpu_seconds, peak_memory]
      properties:
        cpu_seconds: {type: number}
        peak_memory: {type: integer}
    Job:
      type: object
      required: [id, name, owner, parent, state, done, spec, secret_names, submitted_at, started_at,
                 finished_at, expires_at, waiting, warnings, attempt, node_names, exit_code, signal,
                 failure, usage, progress, result]
      properties:
        id: {type: string, format: uuid}
        name: {type: [string, "null"]}
        owner: {type: string}
        parent: {type: [string, "null"], format: uuid}
        state: {$ref: "#/components/schemas/JobState"}
        done: {type: boolean, description: "The state is final; logs, outputs and result are complete."}
        spec: {$ref: "#/components/schemas/JobSpec"}
        secret_names: {$ref: "#/components/schemas/Words"}
        submitted_at: {type: string, format: date-time}
        started_at: {type: [string, "null"], format: date-time, description: Of the latest attempt.}
        finished_at: {type: [string, "null"], format: date-time}
        attempt_finished_at:
          type: string
          format: date-time
          description: When the latest attempt ended, if the job is queued again, or ended later than that.
        expires_at: {type: [string, "null"], format: date-time}
        waiting: &waiting {oneOf: [$ref: "#/components/schemas/Waiting", {type: "null"}]}
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}
        attempt: {type: integer, description: "The latest, from 1."}
        node_names: {$ref: "#/components/schemas/Words"}
        exit_code: {type: [integer, "null"]}
        signal: {type: [string, "null"]}
        failure: &failure {oneOf: [$ref: "#/components/schemas/Failure", {type: "null"}]}
        usage: &usage {oneOf: [$ref: "#/components/schemas/Usage", {type: "null"}]}
        progress: {description: The JSON that it last wrote to $JOBSUBMIT_PROGRESS_FILE; else null.}
        result: {description: The JSON that it left in $JOBSUBMIT_RESULT_FILE; else null.}
        counts:
          type: object
          additionalProperties: {type: integer}
          description: Only of a sweep; its trials by state.
        held:
          type: boolean
          description: Only while the job itself is held. A sweep that has started stays `running` then.
        cancelled_by:
          {type: string, description: "Only of a job that a token has cancelled; that token's owner."}
        interruption: {$ref: "#/components/schemas/Interruption"}
        requeued: {type: integer, description: "Only in the reply to a requeue: how many jobs are stopping."}
        debug_hold_until:
          {type: string, format: date-time, description: "Only during its debug_hold, when it has its failure already."}
        webhook_failure:
          type: object
          description: Only while a delivery of its webhook fails, and once one has been given up.
          properties:
            message: {type: string}
            tries: {type: integer}
            since: {type: string, format: date-time}
            given_up: {type: boolean}
        unkept_files:
          type: object
          description: Only of a finished job that left new files in its working dir, and did not keep them.
          properties:
            count: {type: integer}
            size: {type: integer}
            partial: {type: boolean, description: "The search ended early, so there may be more."}
            paths: {$ref: "#/components/schemas/Words", description: The largest few.}
            globs: {$ref: "#/components/schemas/Words", description: "More `outputs`, which would keep them."}
        reused_trials:
          type: integer
          description: Only of a sweep that reran failed trials; how many more it has from earlier sweeps.
        downstream:
          type: array
          description: Only in the reply to a rerun with `downstream`; the other new jobs, in order.
          items:
            type: object
            properties:
              id: {type: [string, "null"], format: uuid, description: Null in a dry run.}
              name: {type: [string, "null"]}
        skipped:
          type: array
          description: Only in the reply to a rerun with `downstream`; the followers that do not run again.
          items:
            type: object
            properties:
              id: {type: string, format: uuid}
              name: {type: [string, "null"]}
              reason: {type: string, enum: [replaced, submitted, follows_skipped]}
              replaced_by: {type: string, format: uuid, description: "Its rerun, which runs again instead."}
        index: {type: integer, description: "Only of a trial; from 0."}
        params: {$ref: "#/components/schemas/Texts"}
    Batch:
      type: object
      required: [jobs]
      properties:
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
    Checkpoint:
      type: object
      required: [saves, folders]
      properties:
        saves:
          type: array
          description: The last, and the one before it.
          items:
            type: object
            required: [number, job_id, attempt, saved_at, size, trees]
            properties:
              number: {type: integer}
              job_id: {type: string}
              attempt: {type: integer}
              saved_at: {type: string, format: date-time}
              size: {type: integer, description: Of the files in all its trees.}
              trees:
                type: array
                items: {type: string}
                description: Ids for /packages. Each lies over those before it.
        folders:
          type: array
          description: Those of the last attempt that started.
          items:
            type: object
            required: [node_name, path, size, saved, removed, problem]
            properties:
              node_name: {type: string}
              path: {type: [string, "null"]}
              size: {type: integer}
              saved: {type: boolean, description: The last save has all that it is known to hold.}
              removed: {type: boolean}
              problem: {type: [string, "null"], description: Why it is not saved.}
    Output:
      type: object
      required: [path, size, sha256]
      properties:
        path: {type: string}
        size: {type: integer}
        sha256: {type: string}
    Mounts:
      type: object
      description: >-
        Paths in the working dir, each with its source: `dataset:[OWNER/]NAME[@VERSION]`,
        `job:ID[/PART]`, `volume:NAME` or `cache:NAME`. A reply has every dataset's owner and version.
      maxProperties: 64
      additionalProperties: {type: string}
    MountedDatasets:
      type: object
      description: What the server found for each path that mounts a dataset. A request's is ignored.
      additionalProperties:
        type: object
        properties:
          tree: {type: string}
          size: {type: integer}
          files: {type: integer}
    DatasetRequest:
      type: object
      additionalProperties: false
      properties:
        tree: {type: string, description: A finished tree of the owner's.}
        shared: {type: boolean, description: "By default as it was, and at first false."}
    DatasetVersion:
      type: object
      required: [version, tree, size, files, created_at]
      properties:
        version: {type: integer}
        tree: {type: string}
        size: {type: integer}
        files: {type: integer}
        created_at: {type: string, format: date-time}
    Dataset:
      type: object
      required: [name, owner, shared, version, tree, size, files, created_at]
      properties:
        name: {type: string}
        owner: {type: string}
        shared: {type: boolean}
        version: {type: integer}
        tree: {type: string}
        size: {type: integer}
        files: {type: integer}
        created_at: {type: string, format: date-time}
        versions:
          type: array
          description: The newest 1,000. A list of datasets leaves it out.
          items: {$ref: "#/components/schemas/DatasetVersion"}
    DatasetPage:
      type: object
      required: [datasets, next]
      properties:
        datasets: {type: array, items: {$ref: "#/components/schemas/Dataset"}}
        next: {type: [string, "null"]}
    ScheduleRequest:
      type: object
      additionalProperties: false
      required: [cron, jobs]
      properties:
        cron: {type: string, examples: ["0 2 * * *"]}
        time_zone: {type: string, default: UTC, examples: [Europe/Berlin]}
        jobs:
          type: array
          description: What each tick submits, as a batch.
          items: {$ref: "#/components/schemas/JobRequest"}
        overlap: {type: string, enum: [skip, allow], default: skip}
        paused: {type: boolean, description: "By default as it was, and at first false."}
    Tick:
      type: object
      required: [due_at, fired_at, state, message, job_ids]
      properties:
        due_at:
          type: [string, "null"]
          format: date-time
          description: Null for one that a user asked for.
        fired_at: {type: string, format: date-time}
        state: {type: string, examples: [submitted, succeeded, failed, cancelled, skipped, refused]}
        message: {type: [string, "null"]}
        job_ids: {type: array, items: {type: string}}
    Schedule:
      type: object
      required: [name, owner, role, account, cron, time_zone, overlap, paused, pause_reason, next_at,
                 problem, created_at, updated_at, jobs, ticks]
      properties:
        name: {type: string}
        owner: {type: string}
        role: {type: string}
        account: {type: [string, "null"]}
        cron: {type: string}
        time_zone: {type: string}
        overlap: {type: string}
        paused: {type: boolean}
        pause_reason: {type: [string, "null"], examples: [user, token_ended, key_lost]}
        next_at: {type: [string, "null"], format: date-time}
        problem:
          type: [object, "null"]
          description: As among the cluster's problems.
          properties:
            code: {type: string}
            message: {type: string}
            hint: {type: string}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
        jobs:
          type: array
          description: As they were given, with `secret_names` in place of their secrets.
          items: {type: object, additionalProperties: true}
        ticks:
          type: array
          description: The newest first.
          items: {$ref: "#/components/schemas/Tick"}
        warnings:
          type: array
          description: Only in the reply to a PUT whose jobs would get any, if submitted now.
          items: {$ref: "#/components/schemas/Warning"}
    SchedulePage:
      type: object
      required: [schedules, next]
      properties:
        schedules: {type: array, items: {$ref: "#/components/schemas/Schedule"}}
        next: {type: [string, "null"]}
    OutputPage:
      type: object
      required: [outputs, next]
      properties:
        outputs: {type: array, items: {$ref: "#/components/schemas/Output"}}
        next: {type: [string, "null"]}
        omitted_trials:
          type: integer
          description: Only of a sweep that has succeeded without some trials; their outputs are left out.
    JobCount:
      type: object
      required: [count, more, newer, previous]
      properties:
        count: {type: integer, description: "At most 10,000."}
        more: {type: boolean, description: More than that match.}
        newer: {type: [integer, "null"], description: "How many come before the page at `cursor`; null if more than 10,000."}
        previous: {type: [string, "null"], description: "The cursor of the `limit` jobs before that page; null if they start the list, or `newer` is null."}
    JobPage:
      type: object
      required: [jobs, next]
      properties:
        jobs: {type: array, items: {$ref: "#/components/schemas/Job"}}
        next: {type: [string, "null"]}
    StackPlace:
      type: object
      description: One line of a summary, which leaves idle helpers out.
      required: [text, ranks, process_ranks]
      properties:
        text: {type: string, description: "As `train.py:88 in step, waiting in all_reduce`."}
        ranks: {type: array, items: {type: integer}, description: "The job's, one for each node."}
        process_ranks:
          type: array
          items: {type: integer}
          description: Those that torchrun or MPI gave the processes, if any.
    RayWorkerPage:
      type: object
      required: [attempt, total, raised, untraced, truncated, workers, next]
      properties:
        attempt: {type: integer}
        total: {type: integer, description: "Of the attempt, whatever the page; as are the next two."}
        raised: {type: integer}
        untraced: {type: integer, description: Those whose exceptions are not recorded.}
        truncated: {type: boolean, description: A node had more of them than are kept.}
        workers:
          type: array
          items: {$ref: "#/components/schemas/RayWorker"}
        next: {type: [string, "null"]}
    RayWorker:
      type: object
      required: [name, kind, rank, node, size, error]
      properties:
        name: {type: string}
        kind: {type: string, description: "`trial`, `actor`, or `tasks` for a process that runs tasks."}
        rank: {type: integer, description: Where it ran last.}
        node: {type: string}
        size: {type: integer, description: "The bytes that it wrote, with any that were dropped."}
        error:
          type: [string, "null"]
          description: Its last exception or its crash, in one line.
    Curves:
      type: object
      required: [series, names, ranks, collected, notes]
      properties:
        series: &curves_series
          type: object
          additionalProperties: {type: array, items: {$ref: "#/components/schemas/CurvePoint"}}
        names: &curves_names
          {type: array, items: {type: string}, description: "Of all of the rank's series, whatever `series` asks for."}
        ranks: &curves_ranks {type: array, items: {type: integer}, description: Those that have series.}
        collected: &curves_collected
          {type: boolean, description: "False if an attempt was on a worker of an earlier release, which collects none."}
        notes: &curves_notes {type: array, items: {type: string}, description: What the curves lack and why.}
        trials:
          type: array
          description: Only of a sweep.
          items:
            type: object
            required: [id, index, state, params, series, names, ranks, collected, notes]
            properties:
              id: {type: string, format: uuid}
              index: {type: integer}
              state: {type: string}
              params: {type: object}
              series: *curves_series
              names: *curves_names
              ranks: *curves_ranks
              collected: *curves_collected
              notes: *curves_notes
        next: {type: [string, "null"], description: Only of a sweep.}
    CurvePoint:
      type: object
      required: [step, time, value, attempt]
      properties:
        step:
          type: number
          description: As it was given; else the count of earlier points, or for system/ the seconds that the job has run.
        time: {type: string, format: date-time, description: When its node took it in.}
        value:
          oneOf: [{type: number}, {type: string, enum: [NaN, Infinity, -Infinity]}]
        attempt: {type: integer}
    Stacks:
      type: object
      required: [taken_at, attempt, cause, groups, places, unanswered, notes]
      properties:
        taken_at: {type: [string, "null"], format: date-time}
        attempt: {type: [integer, "null"]}
        cause: {type: [string, "null"], description: "`request`, `hang` or `time_limit`."}
        groups:
          type: array
          description: Threads with the same stack. The odd one out is first, and idle helpers last.
          items:
            type: object
            required: [ranks, pids, frames, waits_for]
            properties:
              ranks: {type: array, items: {type: integer}}
              process_ranks: {type: array, items: {type: integer}}
              pids: {type: array, items: {type: integer}, description: As the job sees them.}
              threads: {type: integer}
              program: {type: string}
              state: {type: string, description: "`running`, `sleeping`, `disk` or `stopped`."}
              waits_for: {type: [string, "null"], description: "In words, as `waiting in all_reduce`."}
              idle: {type: boolean}
              frames:
                type: array
                description: The innermost first. Only Python has any.
                items:
                  type: object
                  required: [file, line, function]
                  properties:
                    file: {type: string}
                    line: {type: integer}
                    function: {type: string}
                    user: {type: boolean, description: "Of the job's own code."}
        places: {type: array, items: {$ref: "#/components/schemas/StackPlace"}}
        unanswered:
          type: array
          items:
            type: object
            properties:
              rank: {type: integer}
              node: {type: string}
              message: {type: string}
        notes: {$ref: "#/components/schemas/Words"}
    Why:
      type: object
      description: The keys from `needs` on come only for a queued job.
      required: [id, name, state, waiting, warnings, failure]
      properties:
        id: {type: string, format: uuid}
        name: {type: [string, "null"]}
        state: {$ref: "#/components/schemas/JobState"}
        waiting: *waiting
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}
        failure: *failure
        interruption: {$ref: "#/components/schemas/Interruption"}
        hang:
          type: object
          description: Only while it has a warning for which stacks were taken.
          properties:
            code: {type: string}
            message: {type: string, description: "The warning's, without the places."}
            places: {type: array, items: {$ref: "#/components/schemas/StackPlace"}}
        needs: {type: string}
        node_kinds:
          type: array
          items:
            type: object
            properties:
              count: {type: integer}
              names: {$ref: "#/components/schemas/Words"}
              has: {type: string}
              lacks: {type: [string, "null"]}
        other_nodes: {type: integer}
        holders:
          type: array
          items:
            type: object
            properties:
              id: {type: string, format: uuid}
              name: {type: [string, "null"]}
              parent: {type: [string, "null"], format: uuid}
              index: {type: [integer, "null"]}
              owner: {type: string}
              node: {type: [string, "null"]}
              holds: {type: string}
              ends_by: {type: [string, "null"], format: date-time}
        ahead:
          type: array
          items:
            type: object
            properties:
              id: {type: string, format: uuid}
              name: {type: [string, "null"]}
              parent: {type: [string, "null"], format: uuid}
              index: {type: [integer, "null"]}
              owner: {type: string}
              priority: {type: integer}
              needs: {type: string}
        suggestions:
          type: array
          items:
            type: object
            properties:
              text: {type: string}
              command: {type: [string, "null"]}
    Event:
      type: object
      required: [id, type, time, job_id, data]
      properties:
        id: {type: string}
        type: {type: string}
        time: {type: string, format: date-time}
        job_id: {type: string, format: uuid}
        data: {type: object}
    WebhookEvent:
      type: object
      description: An event, with its job as it is when this is sent.
      required: [id, type, time, job_id, data, job]
      properties:
        id: {type: string}
        type: {type: string}
        time: {type: string, format: date-time}
        job_id: {type: string, format: uuid}
        data: {type: object}
        job: {$ref: "#/components/schemas/Job"}
    UsageGroup:
      type: object
      required: [jobs, cpu_hours, cpu_hours_used, cpu_hours_unmeasured, gpu_hours, gpu_hours_used,
                 gpu_hours_idle, gpu_hours_unmeasured]
      properties:
        owner: {type: string, description: With by=owner or by=share_key.}
        queue: {type: string, description: With by=queue.}
        share_key: {type: [string, "null"], description: With by=share_key.}
        jobs: {type: integer, minimum: 0, description: Those that held room in the period.}
        cpu_hours: {type: number, minimum: 0, description: Reserved.}
        cpu_hours_used: {type: [number, "null"], minimum: 0, description: Null if nothing was measured.}
        cpu_hours_unmeasured: {type: number, minimum: 0, description: "Reserved, with unknown use."}
        gpu_hours: {type: number, minimum: 0, description: Reserved.}
        gpu_hours_used: {type: [number, "null"], minimum: 0, description: Null if nothing was measured.}
        gpu_hours_idle: {type: [number, "null"], minimum: 0, description: "Reserved, and seen to be unused."}
        gpu_hours_unmeasured: {type: number, minimum: 0, description: "Reserved, with unknown use."}
    UsageReport:
      type: object
      required: [usage]
      properties:
        usage: {type: array, items: {$ref: "#/components/schemas/UsageGroup"}}
    AuditEntry:
      type: object
      required: [id, time, by, token_id, job_id, kind, action, subject, data]
      properties:
        id: {type: string}
        time: {type: string, format: date-time}
        by: {type: [string, "null"], description: "The token's owner; null for what a server did by itself."}
        token_id: {type: [string, "null"], format: uuid}
        job_id: {type: [string, "null"], format: uuid, description: The job whose own token made the change.}
        kind: {type: string}
        action: {type: string}
        subject: {type: string}
        data: {type: object}
    AuditPage:
      type: object
      required: [audit, next]
      properties:
        audit: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
        next: {type: [string, "null"]}
    EventPage:
      type: object
      required: [events, next]
      properties:
        events: {type: array, items: {$ref: "#/components/schemas/Event"}}
        next: {type: [string, "null"]}
    Interruption:
      type: object
      description: The last preemption or requeue of a job, from the moment that it is told to stop.
      required: [kind, attempt, time, count, made_way_for]
      properties:
        kind: {type: string, examples: [preempted, requeued]}
        attempt: {type: integer}
        time: {type: string, format: date-time}
        count: {type: integer, description: How many of its attempts were stopped so.}
        by: {type: [string, "null"], description: The owner of the token that requeued it.}
        made_way_for:
          type: [object, "null"]
          description: Null after a requeue, or once that job is deleted. Its members are null for another owner's.
          properties:
            id: {type: [string, "null"]}
            name: {type: [string, "null"]}
            owner: {type: [string, "null"]}
    Attempt:
      type: object
      required: [attempt, node_names, gpus, assigned_at, started_at, finished_at, exit_code, signal,
                 failure, usage]
      properties:
        attempt: {type: integer}
        node_names: {$ref: "#/components/schemas/Words"}
        gpus: {type: array, items: {type: integer}, description: Places in the first node's `gpus`.}
        assigned_at: {type: string, format: date-time}
        started_at: {type: [string, "null"], format: date-time}
        finished_at: {type: [string, "null"], format: date-time}
        exit_code: {type: [integer, "null"]}
        signal: {type: [string, "null"]}
        failure: *failure
        usage: *usage
    AttemptPage:
      type: object
      required: [attempts, next]
      properties:
        attempts: {type: array, items: {$ref: "#/components/schemas/Attempt"}}
        next: {type: [string, "null"]}
    Environment:
      type: object
      required: [packages, resolved_at]
      properties:
        image: {type: string, description: "REPOSITORY@sha256:HEX, once its tag is resolved."}
        packages:
          type: array
          items:
            type: object
            required: [name]
            additionalProperties: true
            properties:
              name: {type: string}
              version: {type: [string, "null"]}
        resolved_at: {type: [string, "null"], format: date-time}
    Package:
      type: object
      required: [id, size]
      properties:
        id: {type: string}
        size: {type: integer}
    Tree:
      type: object
      required: [id, size, files, missing]
      properties:
        id: {type: string}
        size: {type: integer, description: Of its files.}
        files: {type: integer}
        missing:
          type: array
          items: {type: integer}
          description: The segments to send, by their places in the manifest, from 0.

    Amounts:
      type: object
      required: [cpus, gpus, memory, custom]
      properties:
        cpus: {type: number}
        gpus: {type: number}
        memory: {type: integer}
        custom: {$ref: "#/components/schemas/Numbers"}
    Node:
      type: object
      required: [name, state, trouble, version, address, seen_at, total, free, gpus, labels, tools,
                 holders]
      properties:
        name: {type: string}
        state: {type: string, description: "online, draining or offline."}
        trouble: {type: [string, "null"], description: Why the node itself takes no work.}
        requeued:
          type: array
          description: Only in the reply to a drain with `requeue`; the jobs that leave.
          items: {type: object, properties: {id: {type: string}, name: {type: [string, "null"]}}}
        staying:
          type: array
          description: Likewise, those that do not.
          items:
            type: object
            properties:
              id: {type: string}
              name: {type: [string, "null"]}
              reason: {type: string, examples: [at_most_once, debug_hold]}
        free_disk: {type: [integer, "null"], description: "Bytes, where its jobs run."}
        data_room: {type: integer, description: "Bytes of datasets that it could hold."}
        data_kept: {type: integer, description: "How many datasets and caches it has, up to 256."}
        clock_ahead: {type: [number, "null"], description: Seconds by which its clock leads the database's.}
        version: {type: string}
        address: {type: [string, "null"]}
        seen_at: {type: string, format: date-time}
        total: {$ref: "#/components/schemas/Amounts"}
        free: {$ref: "#/components/schemas/Amounts"}
        gpus:
          type: array
          items:
            type: object
            properties:
              index: {type: integer}
              uuid: {type: [string, "null"]}
              model: {type: [string, "null"]}
              memory: {type: [integer, "null"]}
              mig: {type: boolean}
              fenced: {type: [string, "null"], description: "Why it gets no job: drained or fault."}
        labels: {$ref: "#/components/schemas/Texts"}
        tools:
          type: object
          properties:
            python: {$ref: "#/components/schemas/Words"}
            uv: {type: [string, "null"]}
            conda: {type: [string, "null"]}
            py_spy: {type: [string, "null"]}
        abilities:
          type: array
          items: {type: string}
          description: >-
            What its worker can do that one of 0.1.0 cannot: mounts, checkpoints, sandbox, images,
            debugging, projects, curves.
        why_no_sandbox:
          type: [string, "null"]
          description: The cause and the remedy. Null if it can, or if its worker is too old to say.
        why_no_images: {type: [string, "null"], description: Likewise.}
        why_no_python_stacks: {type: [string, "null"], description: "Likewise, for some jobs or all."}
        always_sandboxes: {type: boolean, description: Its worker gives every job a sandbox.}
        volumes:
          type: array
          items:
            type: object
            properties:
              name: {type: string}
              read_only: {type: boolean}
              owners: {type: array, items: {type: string}, description: Empty for all.}
        holders: {type: array, items: {$ref: "#/components/schemas/Holder"}}
    Holder:
      type: object
      description: What one job holds on a node. The first three are null unless the caller may read it.
      required: [id, name, owner, cpus, gpus, memory, gpu_slots]
      properties:
        id: {type: [string, "null"], format: uuid}
        name: {type: [string, "null"]}
        owner: {type: [string, "null"]}
        cpus: {type: number}
        gpus: {type: number}
        memory: {type: integer}
        gpu_slots: {type: array, items: {type: integer}, description: Places in the node's `gpus`.}
    NodePage:
      type: object
      required: [nodes, next]
      properties:
        nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
        next: {type: [string, "null"]}
    Cluster:
      type: object
      required: [nodes, total, used, free, running, queued, demand, hung, hung_omitted, problems]
      properties:
        nodes: {type: object, additionalProperties: {type: integer}, description: By state.}
        total: {$ref: "#/components/schemas/Amounts"}
        used: {$ref: "#/components/schemas/Amounts"}
        free: {$ref: "#/components/schemas/Amounts"}
        running: {type: integer}
        queued: {type: integer, description: Those that are ready to run.}
        demand:
          type: array
          items:
            type: object
            properties:
              queue: {type: string}
              resources: {$ref: "#/components/schemas/Resources"}
              node_selector: {$ref: "#/components/schemas/NodeSelector"}
              tools:
                type: object
                description: What a node must have installed, if anything.
                properties:
                  conda: {type: boolean}
                  python: {type: string, description: 'A version, its start or a range: "3" is any.'}
                  system_packages: {type: boolean, description: That Python cannot come from conda.}
                  projects: {type: boolean}
                  mounts: {type: boolean}
                  checkpoints: {type: boolean}
                  sandbox: {type: boolean}
                  images: {type: boolean}
              volumes: {$ref: "#/components/schemas/Words"}
              nodes: {type: integer}
              count: {type: integer}
              reason: {type: string}
        hung:
          type: array
          description: The newest hundred that the caller may see. A sweep stands for its trials.
          items:
            type: object
            properties:
              id: {type: string, format: uuid}
              name: {type: [string, "null"]}
              owner: {type: string}
              warnings: {$ref: "#/components/schemas/Words"}
        hung_omitted:
          type: integer
          description: >-
            How many more `hung` would have. For each warning, 10,000 are counted at most.
        storage:
          type: [object, "null"]
          description: Bytes of packages, logs and outputs, where the server has a --max-storage.
          properties:
            used: {type: integer}
            limit: {type: integer}
        problems:
          type: array
          description: What keeps the service from its work, or soon will. Empty when all is well.
          items: {$ref: "#/components/schemas/ServiceProblem"}
    ServiceProblem:
      type: object
      required: [code, message, hint, node]
      properties:
        code:
          type: string
          examples: [database_unwritable, object_store_unavailable, object_store_unwritable,
                     object_store_slow, object_lost,
                     scheduler_behind, service_stuck, nodes_silent, node_silent,
                     node_trouble, node_conflict, gpu_fault, gpus_missing, limits_not_enforced,
                     volume_unavailable, unknown_job, schedule_paused, schedule_failing,
                     schedule_skipped, storage_full, storage_nearly_full,
                     token_expiring, certificate_expiring]
        message: {type: string}
        hint: {type: string}
        node: {type: [string, "null"], description: The one node that it is about.}
    ClusterHistory:
      type: object
      required: [step, samples]
      properties:
        step: {type: integer, description: In seconds. A step in which no server ran has no sample.}
        samples:
          type: array
          items:
            type: object
            required: [time, running, queued, used, total]
            properties:
              time: {type: string, format: date-time}
              running: {type: number}
              queued: {type: number}
              used: {$ref: "#/components/schemas/Numbers"}
              total: {$ref: "#/components/schemas/Numbers"}

    LimitsRequest:
      type: object
      additionalProperties: false
      properties:
        cpus: {$ref: "#/components/schemas/Quantity"}
        gpus: {$ref: "#/components/schemas/Quantity"}
        memory: {$ref: "#/components/schemas/Quantity"}
        running: {$ref: "#/components/schemas/Quantity"}
        queued: {$ref: "#/components/schemas/Quantity"}
    QueueRequest:
      type: object
      additionalProperties: false
      properties:
        name: {type: string}
        max_priority: {type: integer}
        default_resources: {$ref: "#/components/schemas/ResourcesRequest"}
        cpus_per_gpu: {$ref: "#/components/schemas/Quantity"}
        default_time_limit: {$ref: "#/components/schemas/Quantity"}
        max_time_limit: {$ref: "#/components/schemas/Quantity"}
        node_selector: {$ref: "#/components/schemas/NodeSelector"}
        weights: {$ref: "#/components/schemas/Numbers"}
        limits: {$ref: "#/components/schemas/LimitsRequest"}
        owner_limits: {$ref: "#/components/schemas/LimitsRequest"}
        share_key_limits: {$ref: "#/components/schemas/LimitsRequest"}
        preemptible: {type: boolean, description: The default of its jobs.}
        borrow: {type: boolean, description: "Its preemptible jobs may pass their owner's limits."}
        min_run_time: {$ref: "#/components/schemas/Quantity"}
    Limits:
      type: object
      additionalProperties: {type: [number, "null"]}
      description: cpus, gpus, memory, running and queued; null for none.
    Queue:
      type: object
      required: [name, max_priority, default_resources, cpus_per_gpu, default_time_limit,
                 max_time_limit, node_selector, weights, limits, owner_limits, share_key_limits,
                 preemptible, borrow, min_run_time]
      properties:
        name: {type: string}
        max_priority: {type: integer}
        default_resources: {oneOf: [$ref: "#/components/schemas/ResourcesRequest", {type: "null"}]}
        cpus_per_gpu: {type: [number, "null"]}
        default_time_limit: {type: [number, "null"]}
        max_time_limit: {type: [number, "null"]}
        node_selector: {$ref: "#/components/schemas/NodeSelector"}
        weights: {$ref: "#/components/schemas/Numbers"}
        limits: {$ref: "#/components/schemas/Limits"}
        owner_limits: {$ref: "#/components/schemas/Limits"}
        share_key_limits: {$ref: "#/components/schemas/Limits"}
        preemptible: {type: boolean}
        borrow: {type: boolean}
        min_run_time: {type: number, description: "An attempt is not preempted before it has run so long."}
    QueuePage:
      type: object
      required: [queues, next]
      properties:
        queues: {type: array, items: {$ref: "#/components/schemas/Queue"}}
        next: {type: [string, "null"]}

    TokenRequest:
      type: object
      examples: [{role: user, owner: shop, expires_in: 90d}]
      additionalProperties: false
      properties:
        role: {type: string, enum: [admin, user, viewer, worker], default: user}
        owner: {type: string, description: Required for a user; otherwise the role's name.}
        account: {type: string, description: The Unix account that its jobs run as.}
        node: {type: string, description: The one name that a worker's token may join as.}
        expires_in: {$ref: "#/components/schemas/Quantity"}
    Caller:
      type: object
      required: [owner, role]
      properties:
        owner: {type: string}
        role: {type: string, examples: [admin, user, viewer, job]}
    Token:
      type: object
      required: [id, role, owner, account, created_at, expires_at]
      properties:
        id: {type: string, format: uuid}
        token: {type: string, description: Only when it is made.}
        role: {type: string}
        owner: {type: string}
        account: {type: [string, "null"]}
        node: {type: [string, "null"]}
        created_at: {type: string, format: date-time}
        expires_at: {type: [string, "null"], format: date-time}
    TokenPage:
      type: object
      required: [tokens, next]
      properties:
        tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}
        next: {type: [string, "null"]}
    Status:
      type: object
      required: [status]
      properties:
        status: {type: string}
    Version:
      type: object
      required: [version, worker_protocol, schema, limits]
      properties:
        version: {type: string}
        worker_protocol: {type: integer}
        schema: {type: integer}
        limits:
          type: object
          additionalProperties: {type: integer}
          description: In bytes; 0 for none.

    RaySubmission:
      type: object
      required: [entrypoint]
      properties:
        entrypoint: {type: string}
        submission_id: {type: [string, "null"]}
        job_id: {type: [string, "null"], description: The older name of submission_id.}
        runtime_env:
          type: [object, "null"]
          description: Ray's keys, and under `jobsubmit` those of a JobRequest.
        metadata: {type: [object, "null"], additionalProperties: {type: string}}
        entrypoint_num_cpus: {type: [number, "null"]}
        entrypoint_num_gpus: {type: [number, "null"]}
        entrypoint_memory: {type: [integer, "null"]}
        entrypoint_resources: {type: [object, "null"], additionalProperties: {type: number}}
        entrypoint_label_selector: {type: [object, "null"], additionalProperties: {type: string}}
    RayJob:
      type: object
      required: [type, submission_id, jobsubmit_id, status, entrypoint, message, start_time]
      properties:
        type: {type: string, enum: [SUBMISSION]}
        submission_id: {type: string}
        jobsubmit_id: {type: string, format: uuid, description: Its id on the other routes.}
        status: {type: string, enum: [PENDING, RUNNING, STOPPED, SUCCEEDED, FAILED]}
        entrypoint: {type: string}
        runtime_env: {type: [object, "null"]}
        metadata: {type: [object, "null"], additionalProperties: {type: string}}
        message: {type: string}
        error_type: {type: [string, "null"]}
        driver_exit_code: {type: [integer, "null"], description: Negative for a signal.}
        start_time: {type: integer, description: "Of its submission, in Unix milliseconds."}
        end_time: {type: [integer, "null"]}
        job_id: {type: [string, "null"], description: Always null.}
        driver_info: {type: [object, "null"], description: Always null.}
        driver_node_id: {type: [string, "null"], description: Always null.}
        driver_agent_http_address: {type: [string, "null"], description: Always null.}
