#include "model/wait_reason.h"

#include <fnmatch.h>

#include "base/text.h"

/* The first pattern that fits wins. */
static const struct {
    const char *pattern, *meaning;
} reasons[] = {
    {"None", "its scheduler has not looked at it yet, or gives no reason"},
    {"Resources", "it is next, once enough GPUs, CPUs and memory come free"},
    {"Priority", "jobs of higher priority are ahead of it"},
    {"DependencyNeverSatisfied", "a job that it depends on did not end as required, so it will never start"},
    {"Dependency", "it depends on another job"},
    {"BeginTime", "the time that it was told to start has not come"},
    {"JobHeldUser", "its owner has put it on hold"},
    {"JobHeldAdmin", "an admin has put it on hold"},
    {"*[Hh]eld*", "it is on hold until someone releases it"},
    {"JobArrayTaskLimit", "as many of its array's tasks run as it allows at once"},
    {"ReqNodeNotAvail*", "a node that it needs is down, drained or reserved"},
    {"Nodes required for job are DOWN*", "a node that it needs is down, drained or reserved"},
    {"NodeDown", "a node that it needs is down"},
    {"Reservation", "its reservation has not begun, or is full"},
    {"Licenses", "the licenses that it asked for are in use"},
    {"BadConstraints", "no node has the features that it asked for"},
    {"PartitionTimeLimit", "it asked for more time than its partition allows"},
    {"PartitionNodeLimit", "its partition cannot give that many nodes"},
    {"PartitionConfig", "it asked for something that its partition cannot give"},
    {"Partition[DI]*", "its partition starts no jobs now"},
    {"Invalid*", "its account or QOS is not valid"},
    {"*NotAllowed", "its account or QOS may not be used there"},
    {"AssocGrp*", "its user or account is at a limit on their total use"},
    {"QOSGrp*", "the jobs of its QOS are together at a limit"},
    {"*Max*PerJob*", "it asked for more than one job may have"},
    {"*Max*PerUser*", "it would take its user over a limit"},
    {"*Max*PerAccount*", "it would take its account over a limit"},
    {"Assoc*", "a limit of its user or account holds it back"},
    {"QOS*", "a limit of its QOS holds it back"},
    {"Unschedulable*Insufficient *gpu*", "no node that it may use has enough free GPUs"},
    {"Unschedulable*Insufficient nvidia.com/*", "no node that it may use has enough free GPUs"},
    {"Unschedulable*Insufficient amd.com/*", "no node that it may use has enough free GPUs"},
    {"Unschedulable*Insufficient*", "no node that it may use has enough free CPU, memory or other resources"},
    {"Unschedulable*PersistentVolumeClaim*", "a volume that it needs is not ready"},
    {"Unschedulable*", "no node fits what it asks for"},
    {"Kueue Inadmissible*", "its queue is missing or stopped"},
    {"Kueue*", "its queue has no quota free for it, or has not admitted it yet"},
    {"SchedulingGated*", "a queue or another controller has not admitted it yet"},
    {"Suspended", "it is suspended, perhaps until a queue admits it"},
    {"No pods yet", "its controller has made no pod for it, perhaps because a quota is full"},
    {"*ImagePull*", "its image cannot be fetched"},
    {"CreateContainer*Error", "its container cannot be made, perhaps for a missing Secret or ConfigMap"},
    {"ContainerCreating", "its container is being made"},
    {"PodInitializing", "its init containers have not finished"},
};

const char *wait_reason_explain(const char *reason) {
    for (size_t i = 0; i < COUNT_OF(reasons); i++)
        if (fnmatch(reasons[i].pattern, text_or(reason, "None"), 0) == 0)
            return reasons[i].meaning;
    return NULL;
}

bool wait_reason_holds_back(const char *reason) {
    static const char *const patterns[] = {"Dependency*",       "BeginTime",        "*[Hh]eld*",
                                           "JobArrayTaskLimit", "BadConstraints",   "Partition[TNC]*",
                                           "Invalid*",          "*NotAllowed",      "*Max*PerJob*",
                                           "Suspended",         "SchedulingGated*", "Kueue Inadmissible*"};
    for (size_t i = 0; reason && i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], reason, 0) == 0)
            return true;
    return false;
}
