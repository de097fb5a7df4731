#include "source/ssh/diagnosis.h"

#include "base/buffer.h"

typedef struct {
    const char *marker, *explanation;
    bool refusal;
} symptom;

/* The first that fits is taken. HOST stands for the host. */
static const symptom ssh_symptoms[] = {
    {.marker = "IDENTIFICATION HAS CHANGED",
     .explanation = "the host key has changed; if the host was reinstalled, remove the old key with "
                    "`ssh-keygen -R HOST` and log in once by hand, and if not, do not trust it"},
    {.marker = "has changed and you have requested",
     .explanation = "the host key has changed; if the host was reinstalled, remove the old key with "
                    "`ssh-keygen -R HOST` and log in once by hand, and if not, do not trust it"},
    {.marker = "Host key verification failed",
     .explanation = "unknown host key; run `ssh HOST` once by hand to check it and add it to known_hosts"},
    {.marker = "Could not resolve hostname",
     .explanation = "unknown host: the name does not resolve; check its spelling, or give it a "
                    "HostName in your ssh config"},
    {.marker = "Too many authentication failures",
     .explanation = "the host refused every key that was offered; name the right one with "
                    "IdentityFile and IdentitiesOnly in your ssh config",
     .refusal = true},
    {.marker = "Permission denied (",
     .explanation = "the host refused the key (permission denied); check the user name, load your key with "
                    "`ssh-add`, or install it with `ssh-copy-id HOST`",
     .refusal = true},
    {.marker = "Connection refused",
     .explanation = "connection refused; check the port, and that sshd runs on the host"},
    {.marker = "timed out",
     .explanation =
         "the connection timed out; check that the host is on, and that no firewall or missing VPN "
         "is in the way"},
    {.marker = "No route to host",
     .explanation = "the host is unreachable; check that it is on, and your network or VPN"},
    {.marker = "Network is unreachable", .explanation = "the host is unreachable; check your network or VPN"},
    {.marker = "configuration option",
     .explanation = "ssh does not accept its config file; correct the line that it names"},
    {.marker = "Bad owner or permissions",
     .explanation = "ssh does not trust its config file; run `chmod 600` on it"},
};

static const symptom smi_symptoms[] = {
    {.marker = "version mismatch",
     .explanation = "driver/library version mismatch: the NVIDIA driver was upgraded while it was loaded; "
                    "reboot the host, or reload the nvidia kernel modules"},
    {.marker = "communicate with the NVIDIA driver",
     .explanation = "the NVIDIA driver is not running; load it with `modprobe nvidia`, or "
                    "install one built for the host's kernel"},
    {.marker = "No devices were found",
     .explanation = "nvidia-smi finds no GPU; check `lspci` and the kernel log on the host"},
    {.marker = "Insufficient Permissions",
     .explanation = "this user may not open the GPUs; check the permissions of /dev/nvidia* on the host"},
    {.marker = "Failed to initialize NVML",
     .explanation = "nvidia-smi cannot reach the driver; run it on the host, and if that is a "
                    "container, restart it"},
};

static const symptom *find_symptom(const symptom symptoms[], size_t count, span text) {
    for (size_t i = 0; i < count; i++)
        if (span_has(text, symptoms[i].marker))
            return &symptoms[i];
    return NULL;
}

/* The last line with `marker` in it. */
static span line_with(span text, const char *marker) {
    span found = span_of("");
    for (span line; span_next(&text, '\n', &line);)
        if (span_trim(line).size && span_has(line, marker))
            found = span_trim(line);
    return found;
}

static void explain(const char *explanation, const char *host, span said, error *err) {
    AUTO_BUFFER buffer message = {0};
    for (const char *mark; (mark = strstr(explanation, "HOST")); explanation = mark + strlen("HOST"))
        buffer_format(&message, "%.*s%s", (int)(mark - explanation), explanation, host);
    buffer_add_text(&message, explanation);
    if (said.size)
        buffer_format(&message, " (%.*s)", (int)(said.size < 200 ? said.size : 200), said.at);
    error_write(err, "%s", buffer_text(&message));
}

bool diagnose_ssh(const ssh_exit *ended, error *err) {
    const symptom *found = find_symptom(ssh_symptoms, COUNT_OF(ssh_symptoms), ended->complaints);
    span last_line = line_with(ended->complaints, "");
    if (ended->was_logged_in) {
        explain("the connection dropped; gpusight is reconnecting. If this continues, check the host and the "
                "network",
                ended->host, ended->status == 255 ? last_line : span_of(""), err);
    } else if (found && ended->status == 255) {
        explain(found->explanation, ended->host, line_with(ended->complaints, found->marker), err);
        return found->refusal;
    } else if (ended->status == 127 && !last_line.size) {
        error_write(err, "there is no `ssh` on this machine's PATH; install the OpenSSH client");
    } else {
        explain(ended->status == 255 ? "the connection failed; run `ssh -v HOST` to see why"
                                     : "the login did not give a shell; check that `ssh HOST sh` works",
                ended->host, last_line, err);
    }
    return false;
}

void diagnose_smi(span complaint, error *err) {
    const symptom *found = find_symptom(smi_symptoms, COUNT_OF(smi_symptoms), complaint);
    explain(found ? found->explanation : "nvidia-smi listed no GPU; run it on the host to see why", "",
            complaint, err);
}

void diagnose_lost_gpus(const span buses[], size_t count, error *err) {
    AUTO_BUFFER buffer places = {0};
    for (size_t i = 0; i < count && i < 16; i++)
        buffer_format(&places, "%s%.*s", i ? ", " : "", SPAN_SHOWN(buses[i]));
    error_write(err,
                "%s at %s %s lost: fallen off the bus; drain and reboot the host, and call the vendor if it "
                "happens again",
                count == 1 ? "the GPU" : "the GPUs", buffer_text(&places), count == 1 ? "is" : "are");
}
