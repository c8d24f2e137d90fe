/* Prints each Vulkan device's type, driver and name. */
#include <stdio.h>
#include <vulkan/vulkan.h>

int main(void)
{
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO};
    VkInstanceCreateInfo wanted = {VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO};
    application.apiVersion = VK_API_VERSION_1_2;
    wanted.pApplicationInfo = &application;
    VkInstance instance;
    VkPhysicalDevice devices[64];
    uint32_t count = 64;
    if (vkCreateInstance(&wanted, NULL, &instance) < 0 ||
        vkEnumeratePhysicalDevices(instance, &count, devices) < 0)
        return 0;
    for (uint32_t i = 0; i < count; i++) {
        VkPhysicalDeviceDriverProperties driver = {
            VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
        VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
        vkGetPhysicalDeviceProperties2(devices[i], &all);
        printf("%d\t%s %s\t%s\n", all.properties.deviceType, driver.driverName, driver.driverInfo,
               all.properties.deviceName);
    }
    return 0;
}
