"""The log-probabilities and entropies of masked logits, and their gradient. The caller checks the arrays."""

from libc.math cimport INFINITY, logf
from libc.stdint cimport int64_t, uint8_t

from hmp_pl.cpu._cores cimport share
from hmp_pl.cpu._numeric cimport exponentials, start_of

cdef enum:
    BLOCK = 64  # samples
    LEAST_LOGITS_IN_PART = 4096

cdef float ILLEGAL_LOGIT = -1e9

cdef struct Job:  # for one head
    Py_ssize_t num_samples
    int size, num_parts
    const int64_t* actions
    const float* logits
    const uint8_t* legal
    float* shifted  # [sample, action]: the masked logits, less their greatest
    float* weights  # their exponentials
    float* totals  # [sample]: of the weights
    float* means  # of the shifted logits, under the policy
    float* log_prob  # going backward, these two are gradients
    float* entropy
    float* d_logits


cdef void forward_part(void* given, int part) noexcept nogil:
    cdef Job job = (<Job*>given)[0]
    cdef Py_ssize_t at, sample, end, start = job.num_samples * part // job.num_parts
    cdef Py_ssize_t stop = job.num_samples * (part + 1) // job.num_parts
    cdef int action, size = job.size
    cdef float top, total, moment, log_total
    cdef float* row
    while start < stop:
        end = min(stop, start + BLOCK)
        for at in range(start * size, end * size):
            job.shifted[at] = job.logits[at] + <float>(job.legal[at] == 0) * <float>ILLEGAL_LOGIT
        for sample in range(start, end):
            row, top = job.shifted + sample * size, -INFINITY
            for action in range(size):
                top = row[action] if row[action] > top else top
            for action in range(size):
                row[action] -= top
        exponentials(job.shifted + start * size, job.weights + start * size, (end - start) * size)
        for sample in range(start, end):
            total = moment = 0
            for at in range(sample * size, (sample + 1) * size):
                total += job.weights[at]
                moment += job.weights[at] * job.shifted[at]
            job.totals[sample], job.means[sample], log_total = total, moment / total, logf(total)
            job.log_prob[sample] = job.shifted[sample * size + job.actions[sample]] - log_total
            job.entropy[sample] = log_total - moment / total
        start = end


cdef void backward_part(void* given, int part) noexcept nogil:
    cdef Job job = (<Job*>given)[0]
    cdef Py_ssize_t at, sample
    cdef float offset, slope
    for sample in range(job.num_samples * part // job.num_parts, job.num_samples * (part + 1) // job.num_parts):
        slope = -job.entropy[sample] / job.totals[sample]
        offset = -job.log_prob[sample] / job.totals[sample] - slope * job.means[sample]
        for at in range(sample * job.size, (sample + 1) * job.size):
            job.d_logits[at] = job.weights[at] * (offset + slope * job.shifted[at])
        job.d_logits[sample * job.size + job.actions[sample]] += job.log_prob[sample]


cdef Job job_for(int threads, int size, actions, kept, log_prob, entropy):
    cdef Job job
    cdef Py_ssize_t sample
    job.num_samples, job.size, job.actions = len(actions), size, <int64_t*>start_of(actions)
    for sample in range(job.num_samples):
        if not 0 <= job.actions[sample] < size:
            raise IndexError(f"an action should lie in 0 to {size - 1}, got {job.actions[sample]}")
    job.num_parts = max(1, min(threads, job.num_samples * size // LEAST_LOGITS_IN_PART))
    job.shifted = <float*>start_of(kept)
    job.weights = job.shifted + job.num_samples * size
    job.totals = job.weights + job.num_samples * size
    job.means = job.totals + job.num_samples
    job.log_prob, job.entropy = <float*>start_of(log_prob), <float*>start_of(entropy)
    return job


def forward(int threads, logits, legal, actions, kept, log_prob, entropy):
    """Fills the last three. `kept` has room for twice the logits, and for two more numbers a sample."""
    cdef Job job = job_for(threads, logits.shape[1], actions, kept, log_prob, entropy)
    job.logits, job.legal = <float*>start_of(logits), <uint8_t*>start_of(legal)
    share(forward_part, &job, job.num_parts)


def backward(int threads, actions, kept, d_log_prob, d_entropy, d_logits):
    cdef Job job = job_for(threads, d_logits.shape[1], actions, kept, d_log_prob, d_entropy)
    job.d_logits = <float*>start_of(d_logits)
    share(backward_part, &job, job.num_parts)
